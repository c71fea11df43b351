// The step of a call that has no sandbox of its own, so that it can be undone.
#pragma once

#include "gate/session/session.h"

namespace toolgate::gate {

// Where a lasting sandbox runs the call, its supervisor sees the changes, and the call only names
// them. Otherwise what its effects would change is kept beforehand.
class CallStep {
 public:
  // All three must outlive this.
  CallStep(Session& session, const Call& call, const Decision& decision);
  CallStep(const CallStep&) = delete;
  CallStep& operator=(const CallStep&) = delete;
  ~CallStep() { end(); }

  // Most calls are spared the waits of `begin` and `end`.
  bool needs_beginning() const { return has_own_beginning() || is_behind_another(); }
  Task<Refusable<>> begin();
  bool needs_ending() const { return recorder_ && !recorder_->is_idle(); }
  Future<bool> end();

 private:
  bool has_own_beginning() const;
  bool is_behind_another() const;
  Task<Refusable<>> keep_effects();

  Session& session_;
  const Call& call_;
  const Decision& decision_;
  LastingRecorder* lasting_ = nullptr;
  std::shared_ptr<state::Recorder> recorder_;
  bool is_announced_;
};

}  // namespace toolgate::gate

// The answers that a session remembers: its own, and its project's lasting ones.
#pragma once

#include "gate/approval/prompt.h"
#include "gate/gate.h"

namespace toolgate::gate {

class Grants {
 public:
  Grants(const Gate& gate, const SessionInfo& session, const KnownTools& tools);

  // If a lasting answer cannot be stored, it holds for the session, and the log says so.
  void remember(const Offer& offer);

  // Ends once the stored ones are as the store has them now.
  Task<> catch_up();
  // The asks of the decision that no grant answers.
  std::vector<JudgedEffect> ungranted(const Call& call, const Decision& decision) const;

 private:
  std::uint64_t version() const { return gate_.store_version() + own_writes_; }
  Task<> read();
  Task<> keep_for_project(std::vector<Grant> grants);
  void keep_for_session(const std::vector<Grant>& grants);

  const Gate& gate_;
  const KnownTools& tools_;
  state::GrantOwner owner_;  // With no session, unless that one's answers are stored too.
  std::vector<Grant> of_session_;
  std::vector<Grant> stored_;
  std::uint64_t own_writes_ = 0;
  std::optional<std::uint64_t> read_at_;
  Condition was_read_;
  TaskSet reading_;
  TaskSet writing_;
};

}  // namespace toolgate::gate

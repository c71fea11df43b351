// Makes the steps of one sandbox or call. A step begins with its first change, so until then this
// touches no file. Any thread may use it, and all but `is_idle` and `relabel` may block.
#pragma once

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "sandbox/supervisor/change_keeper.h"
#include "state/undo/step_store.h"

namespace toolgate::state {

class Recorder final : public sandbox::ChangeKeeper {
 public:
  using Fate = sandbox::Fate;
  using IfUnkept = sandbox::IfUnkept;
  using Unkept = std::optional<sandbox::Unkept>;

  Recorder(StepStore store, StepLabel label)
      : store_(std::move(store)), is_unbounded_(!label.undoes.empty()), label_(std::move(label)) {}

  Unkept keep(const std::string& path, Fate fate, IfUnkept if_unkept) override;
  Unkept keep_tree(const std::string& path, Fate fate, const std::string& arrival,
                   IfUnkept if_unkept) override;
  void note_pause() override;
  // For an undo, once it has kept what is there.
  void note_restored(const std::string& path, const FileState& original);

  bool is_idle() const { return is_idle_; }
  // For the step that begins next.
  void relabel(StepLabel label);
  // Ends the step. A file that is still open for writing begins the next one.
  void cut();
  void finish();
  // For one that is announced: the store ends it, once it has happened.
  void leave_open();

 private:
  struct Kept {
    Earlier earlier;
    bool is_opened = false;  // For writing.
  };

  Unkept keep_one(const std::string& path, Fate fate, IfUnkept if_unkept);
  Result<> keep_content(const std::string& path, const FoundFile& found, Fate fate,
                        Earlier& earlier);
  Result<> begin();
  void forget_step();

  const StepStore store_;
  const bool is_unbounded_;  // An undo keeps what it replaces, whatever the size.
  std::mutex label_mutex_;
  StepLabel label_;
  std::mutex mutex_;
  std::atomic<bool> is_idle_ = true;
  std::optional<OpenStep> step_;
  std::unordered_map<std::string, Kept> kept_;
  // The project's files by inode, from the first change to one with hard links on.
  std::optional<std::unordered_multimap<std::uint64_t, std::string>> names_;
  std::vector<std::string> recent_;  // Since the last pause.
  std::uint64_t bytes_ = 0;
  std::uint64_t files_ = 0;
  bool may_lack_ = false;  // A person has agreed to that for this step.
};

}  // namespace toolgate::state

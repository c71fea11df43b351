// One project's steps in the state folder, which all gates share. Each of these blocks.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "ruleset/settings.h"
#include "state/undo/journal.h"

namespace toolgate::state {

// Its journal is locked while this lasts.
struct OpenStep {
  std::string folder;
  Fd journal;
  // How its maker has left some files. What differs at its end is somebody else's change.
  std::map<std::string, FileState> left;
};

class StepStore {
 public:
  StepStore(const std::string& state_folder, std::string project, UndoSettings settings);

  const std::string& project() const { return project_; }
  const UndoSettings& settings() const { return settings_; }
  // Where an undo notes what it has set out to do.
  std::string intent_folder() const { return folder_ + "/undoing"; }
  // For as long as one undo runs.
  Result<Fd> lock_for_undo() const;

  Result<OpenStep> begin(const StepLabel& label) const;
  // Notes what has changed. With nothing, the step goes. Then the oldest go that are past the
  // limits.
  void end(const OpenStep& step) const;
  // Ends those that a killed gate has left, and the announced ones that have happened. `finished`
  // is the label of a call whose maker has said that it ran, and `next` of one that begins.
  void settle(const StepLabel* finished = nullptr, const StepLabel* next = nullptr) const;

  // Those that have changed something, in the order of their last changes.
  std::vector<Step> steps() const;
  // Of those that have ended, the newest first. They have no changes, and are quick to read.
  std::vector<Step> latest_labels(std::size_t count) const;

 private:
  void seal(Step step, const Fd& journal, const std::map<std::string, FileState>& left = {}) const;
  void account_for(const Step& step) const;

  std::string project_;
  std::string folder_;
  UndoSettings settings_;
};

// What a file of this size takes on a disk.
std::uint64_t room_for(std::uint64_t size);

}  // namespace toolgate::state

// Steps and undos, as a person reads them. All of it is safe to show.
#pragma once

#include <string>
#include <vector>

#include "base/secrets.h"
#include "ruleset/policy.h"
#include "state/undo/undo_plan.h"

namespace toolgate::gate {

// In UTC, as the trail has it.
std::string step_time(const state::Step& step);
std::string step_json(const state::Step& step, const std::string& project);
// Such as "2 added, 1 deleted", with what the step lacks.
std::string step_tally(const state::Step& step);

// What an undo would do, a line for each path, and then what stands in its way.
std::vector<std::string> undo_preview(const state::UndoPlan& plan, const std::string& project);

struct FileDiff {
  std::string heading;
  std::string lines;  // As `line_diff` gives them, or why there are none.
};

class StepDiffs {
 public:
  // Both must outlive this.
  StepDiffs(const std::vector<state::Step>& steps, const Policy& policy);

  // git's own files are only counted.
  std::vector<FileDiff> of(const state::Step& step) const;

 private:
  bool may_read(const std::string& path) const;
  std::string lines_of(const state::Change& change) const;
  std::string file_after(const state::Change& change) const;

  const Policy& policy_;
  Secrets secrets_;
  std::map<std::string, std::string> kept_;  // The file with each earlier content, by its stamp.
};

}  // namespace toolgate::gate

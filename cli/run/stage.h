// What `run --stage` wrote: the upper layer of an overlay on the project, kept in the state folder.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/named.h"
#include "base/os/fd.h"
#include "sandbox/plan.h"
#include "state/workspace/workspace.h"

namespace toolgate::cli {

struct StagedChange {
  enum class Kind : std::uint8_t { added, modified, deleted };

  Kind kind = Kind::added;
  std::string path;  // Within the project.
  bool is_folder = false;
};

inline constexpr Names<StagedChange::Kind, 3> change_kind_names{"added", "modified", "deleted"};

// Where it would be, for a plan that is only shown.
Result<sandbox::Overlay> stage_overlay(const state::Workspace& workspace);

// One process holds it at a time. Staged runs add up until they are applied or discarded.
class Stage {
 public:
  static Result<Stage> open(const state::Workspace& workspace);

  const sandbox::Overlay& overlay() const { return overlay_; }
  std::string staged_path(const StagedChange& change) const;
  std::string project_path(const StagedChange& change) const;

  // Around a run: they note what the project's files were, so that later edits to them show.
  Result<> begin_run();
  Result<> end_run() const;

  // In an order in which they can be applied.
  Result<std::vector<StagedChange>> changes() const;

  // The paths that were changed in the project too.
  Result<std::vector<std::string>> conflicts() const;

  Result<> apply();
  Result<> discard();

 private:
  using Baseline = std::map<std::string, std::string>;

  Result<Baseline> baseline() const;
  std::string file(std::string_view name) const;
  std::string stamp(const StagedChange& change) const;

  sandbox::Overlay overlay_;
  Fd lock_;
};

}  // namespace toolgate::cli

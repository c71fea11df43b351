#include "state/workspace/workspace.h"

#include "base/digest.h"
#include "base/os/files.h"
#include "base/os/process.h"
#include "ruleset/engine/guards.h"
#include "ruleset/engine/path.h"

namespace toolgate::state {

namespace {

std::map<std::string, std::string> moved_folders(const std::string& home) {
  std::map<std::string, std::string> moved;
  for (const Relocation& relocation : relocations()) {
    const std::string value = environment_variable(relocation.variable);
    if (value.empty()) continue;
    moved.emplace(relocation.variable, absolute_path(value, real_path(".").value_or("/"), home));
  }
  return moved;
}

}  // namespace

Places Workspace::places() const {
  return {.home = folders.home,
          .project = project.root,
          .working_folder = project.working_folder,
          .state = folders.state,
          .git_folders = project.git_folders,
          .moved = moved_folders(folders.home),
          .worktrees = other_worktrees(project, folders.home),
          .chosen_policy =
              options.policy.empty() ? "" : real_path(options.policy).value_or(options.policy)};
}

Result<Workspace> open_workspace(WorkspaceOptions options, IfDamaged if_damaged) {
  auto folders = find_user_folders();
  TOOLGATE_CHECK(folders);
  Store store(folders->state);
  if (if_damaged == IfDamaged::go_on) store.ignore_if_damaged();
  auto project = find_project(options.project, folders->home, store, options.folder);
  TOOLGATE_CHECK(project);
  if (!options.policy.empty()) {
    // Only its folder is resolved: the file may be a symlink that is later pointed elsewhere.
    const std::string path = join_path(real_path(".").value_or("/"), options.policy);
    const std::string folder = parent_path(path);
    options.policy = join_path(real_path(folder).value_or(folder), base_name(path));
  }
  return Workspace{.options = std::move(options),
                   .folders = std::move(*folders),
                   .store = std::move(store),
                   .project = std::move(*project)};
}

}  // namespace toolgate::state

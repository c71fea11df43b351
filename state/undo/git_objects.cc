#include "state/undo/git_objects.h"

#include <algorithm>

#include "base/os/disk.h"
#include "base/os/files.h"

namespace toolgate::state {
namespace {

// Any file of the repository's may name an object: a ref, a log, or a worktree's index.
bool has_foreign_change(const std::string& repository, const std::set<std::string>& reverted,
                        Nanoseconds since) {
  for (std::vector pending{repository}; !pending.empty();) {
    const std::string folder = std::move(pending.back());
    pending.pop_back();
    for (const FolderEntry& entry : disk().list(folder).value_or(std::vector<FolderEntry>())) {
      std::string path = join_path(folder, entry.name);
      if (entry.kind == FileKind::folder) {
        if (entry.name != "objects") pending.push_back(std::move(path));
      } else if (!reverted.contains(path) && find_file(path).state.changed >= since) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

std::string repository_of_object(const std::string& path) {
  const std::size_t git = path.find(".git/");
  if (git == std::string::npos || path.find("/objects/", git) == std::string::npos) return "";
  return path.substr(0, git + 4);
}

void spare_git_objects(UndoPlan& plan, const std::set<std::string>& reverted, Nanoseconds since) {
  std::map<std::string, bool> is_in_use;
  std::erase_if(plan.paths, [&](const auto& entry) {
    const std::string repository = repository_of_object(entry.first);
    if (repository.empty() || !entry.second.wanted.state.is(FileState::Kind::absent)) return false;
    const auto [known, is_new] = is_in_use.try_emplace(repository);
    if (is_new) {
      const auto is_of_it = [&](const std::string& path) { return is_within(path, repository); };
      const auto holds_it = std::bind_front(is_within, repository);
      known->second =
          (!plan.narrowed_to.empty() && std::ranges::none_of(plan.narrowed_to, holds_it)) ||
          std::ranges::any_of(plan.conflicts, is_of_it) ||
          std::ranges::any_of(plan.lacking, is_of_it) ||
          has_foreign_change(repository, reverted, since);
    }
    return known->second;
  });
}

}  // namespace toolgate::state

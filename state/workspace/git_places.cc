#include "state/workspace/git_places.h"

#include <algorithm>

#include "base/os/git.h"
#include "base/text.h"
#include "ruleset/engine/path.h"

namespace toolgate::state {
namespace {

constexpr std::size_t max_git_config_bytes = std::size_t{1} << 20U;

// Starting git would add half to an agent's hook, and most files name no folder.
bool may_name_folder(std::string_view text, bool is_of_repository) {
  const std::string lowered = ascii_lower(text);
  if (lowered.contains("hookspath")) return true;
  return is_of_repository && std::ranges::any_of(split(lowered, '\n'), [](std::string_view line) {
           line = without_spaces_around(line);
           return line.starts_with("[include") ||
                  (line.starts_with("url") &&
                   !is_on_another_host(without_spaces_around(line.substr(line.find('=') + 1))));
         });
}

}  // namespace

GitPlacesSource::GitPlacesSource(const Workspace& workspace)
    : project_(workspace.project.root), home_(workspace.folders.home) {
  if (project_.empty()) return;
  const std::vector<std::string>& linked = workspace.project.git_folders;
  const std::string usual = join_path(project_, ".git");
  if (linked.empty() && !is_folder(usual)) return;
  files_ = {join_path(parent_path(workspace.folders.config), "git/config"),
            join_path(home_, ".gitconfig"),
            join_path(linked.empty() ? usual : linked.back(), "config"),
            join_path(linked.empty() ? usual : linked.front(), "config.worktree")};
}

bool GitPlacesSource::refresh() {
  constexpr std::size_t of_user = 2;
  std::vector<std::string> texts = mapped(
      files_, [](const std::string& file) { return text_or_empty(file, max_git_config_bytes); });
  if (std::exchange(texts_, texts) == texts) return false;
  GitPlaces found;
  for (std::size_t at = 0; at < files_.size(); ++at) {
    if (!may_name_folder(texts[at], at >= of_user)) continue;
    const auto settings = git_settings_at(files_[at], project_);
    for (const auto& [key, value] : settings.value_or(std::vector<GitSetting>())) {
      constexpr std::string_view start = "remote.";
      constexpr std::string_view end = ".url";
      constexpr std::string_view scheme = "file://";
      const std::string path = value.substr(value.starts_with(scheme) ? scheme.size() : 0);
      if (path.empty()) continue;
      const std::string folder = normal_path(absolute_path(path, project_, home_));
      if (key == "core.hookspath") found.hooks.push_back(folder);
      if (key.starts_with(start) && key.ends_with(end) && path.find(':') >= path.find('/'))
        found.remotes.emplace(key.substr(start.size(), key.size() - start.size() - end.size()),
                              folder);
    }
  }
  return std::exchange(places_, found) != found;
}

}  // namespace toolgate::state

#include "state/workspace/git_places.h"

#include <algorithm>

#include "base/os/git.h"
#include "base/text.h"
#include "ruleset/engine/path.h"

namespace toolgate::state {
namespace {

constexpr std::size_t max_git_config_bytes = std::size_t{1} << 20U;

// As most files spell them. A miss only costs a start of git, or a prompt.
std::vector<std::string> likely_urls_in(std::string_view text) {
  std::vector<std::string> urls;
  for (const std::string lowered = ascii_lower(text);
       std::string_view line : split(lowered, '\n')) {
    line = without_spaces_around(line);
    if (line.starts_with("url"))
      urls.emplace_back(without_spaces_around(line.substr(line.find('=') + 1)));
  }
  return urls;
}

// Starting git would add half to an agent's hook, and most files name no folder.
bool may_name_folder(std::string_view text, bool is_of_repository) {
  const std::string lowered = ascii_lower(text);
  return lowered.contains("hookspath") || lowered.contains("[include") ||
         (is_of_repository && !std::ranges::all_of(likely_urls_in(text), is_on_another_host));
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

void GitPlacesSource::add(const GitSetting& setting, GitPlaces& found) const {
  constexpr std::string_view start = "remote.";
  constexpr std::string_view end = ".url";
  constexpr std::string_view scheme = "file://";
  const std::string& key = setting.key;
  const std::string path =
      setting.value.substr(setting.value.starts_with(scheme) ? scheme.size() : 0);
  if (path.empty()) return;
  const auto from = [&](const std::string& folder) {
    return normal_path(absolute_path(path, folder, home_));
  };
  if (key == "core.hookspath") found.run_later.push_back(from(project_));
  if (key.starts_with("include") && key.ends_with(".path"))
    found.run_later.push_back(from(parent_path(setting.file)));
  if (key.starts_with(start) && key.ends_with(end) && path.find(':') >= path.find('/'))
    found.remotes.emplace(key.substr(start.size(), key.size() - start.size() - end.size()),
                          from(project_));
}

bool GitPlacesSource::refresh() {
  constexpr std::size_t of_user = 2;
  std::vector<std::string> texts = mapped(
      files_, [](const std::string& file) { return text_or_empty(file, max_git_config_bytes); });
  if (std::exchange(texts_, texts) == texts) return false;
  GitPlaces found;
  for (std::size_t at = 0; at < files_.size(); ++at) {
    for (const std::string& url : likely_urls_in(at >= of_user ? texts[at] : ""))
      found.has_hosted_remote |= is_on_another_host(url) && !url.starts_with("git://");
    if (!may_name_folder(texts[at], at >= of_user)) continue;
    const auto settings = git_settings_at(files_[at], project_);
    for (const GitSetting& setting : settings.value_or(std::vector<GitSetting>()))
      add(setting, found);
  }
  return std::exchange(places_, found) != found;
}

}  // namespace toolgate::state

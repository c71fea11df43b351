#include "agents/wiring/tracked_files.h"

#include <optional>

#include "base/os/files.h"
#include "base/os/process.h"
#include "base/text.h"

namespace toolgate::agents {
namespace {

// An empty .git folder, such as Codex's sandbox makes, is no repository.
bool is_top_of_work_tree(const std::string& folder) {
  const std::string entry = join_path(folder, ".git");
  return path_exists(is_folder(entry) ? join_path(entry, "HEAD") : entry);
}

// Nothing if git fails.
std::optional<std::string> git_listing(const std::string& folder, const std::string& pathspec) {
  std::string top = folder;
  for (; !is_top_of_work_tree(top); top = parent_path(top)) {
    if (top == "/") return "";
  }
  // The repository's own configuration could otherwise name a program to run.
  return output_of({{"git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--", pathspec},
                    environment_avoiding(top),
                    folder});
}

}  // namespace

bool git_tracks(const std::string& path) {
  std::string existing = path;
  while (!real_path(existing)) existing = parent_path(existing);
  const std::string real = real_path(existing).value_or(existing);
  // One that is tracked but deleted counts too.
  if (existing != path)
    return !tracked_files(real, ":(literal)" + relative_path(path, existing)).empty();
  return git_listing(parent_path(real), format(":(literal){}", base_name(real))) != "";
}

std::optional<WiringChange> exclude_from_git(const std::vector<std::string>& paths,
                                             const state::Project& project) {
  const std::string folder =
      project.git_folders.empty() ? join_path(project.root, ".git") : project.git_folders.back();
  if (project.root.empty() || !path_exists(join_path(folder, "HEAD"))) return std::nullopt;
  const std::string file = join_path(folder, "info/exclude");
  auto old = read_file(file, max_agent_settings_bytes);
  if (!old) return std::nullopt;
  std::string text = std::move(*old).value_or("");
  std::vector<std::string> added;
  for (const std::string& path : paths) {
    if (std::ranges::count(split(text, '\n'), '/' + path) > 0) continue;
    text += format("{}/{}\n", text.empty() || text.ends_with('\n') ? "" : "\n", path);
    added.push_back(path);
  }
  if (added.empty()) return std::nullopt;
  return WiringChange{.file = file,
                      .summary = "have git ignore " + join(added, " and "),
                      .project = project.root,
                      .content = std::move(text)};
}

std::string init_advice(std::string_view client, const std::string& path, bool is_user_wide) {
  if (!git_tracks(path)) return format("run `toolgate init {}`", client);
  return format("run `toolgate init --shared {}`{}, since git tracks {}", client,
                is_user_wide ? " in your home folder" : "", base_name(path));
}

std::vector<std::string> tracked_files(const std::string& folder, const std::string& pathspec) {
  const std::string listed = git_listing(folder, pathspec).value_or("");
  std::vector<std::string> names;
  for (const std::string_view name : split(listed, '\0')) {
    if (!name.empty()) names.emplace_back(name);
  }
  return names;
}

}  // namespace toolgate::agents

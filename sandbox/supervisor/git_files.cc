#include "sandbox/supervisor/git_files.h"

#include <algorithm>
#include <vector>

#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/os/process.h"
#include "base/text.h"
#include "ruleset/engine/path.h"
#include "sandbox/supervisor/git_config.h"

namespace toolgate::sandbox {
namespace {

// It must lead to a git folder whose own configuration and hooks are protected in turn.
bool is_harmless_git_link(const std::string& path, std::string_view text, const Places& places) {
  constexpr std::string_view start = "gitdir: ";
  if (!text.starts_with(start) || text.find('\n') != text.size() - 1 || text.contains('\0') ||
      parent_path(path) == places.project)
    return false;
  const std::string_view named = text.substr(start.size(), text.size() - start.size() - 1);
  const std::string target = resolve_path(disk(), join_path(parent_path(path), named)).path;
  return target.contains("/.git/modules/") || target.contains("/.git/worktrees/");
}

}  // namespace

bool is_inert_in_git(const std::string& path, FileKind kind) {
  const std::string_view name = base_name(path);
  if (kind == FileKind::folder && name == ".git") return true;
  if (!path.contains("/.git/")) return false;
  return kind == FileKind::folder ? name == "hooks"
                                  : kind == FileKind::file && name.ends_with(".sample");
}

bool may_leave_git(const std::string& path, FileKind kind, const Places& places) {
  const bool is_link =
      base_name(path) == ".git" && kind == FileKind::file && parent_path(path) != places.project;
  const bool is_own_worktrees = std::ranges::count(places.git_folders, parent_path(path)) > 0;
  return is_inert_in_git(path, kind) || is_link || (is_commondir(path) && !is_own_worktrees);
}

std::string worktree_link_for(const std::string& path) {
  constexpr std::string_view folder = "/worktrees/";
  const std::size_t start = path.rfind(folder);
  if (start == std::string::npos) return "";
  const std::string records = path.substr(0, path.find('/', start + folder.size()));
  const std::string text = text_or_empty(join_path(records, "gitdir"), 8192);
  const std::string_view link = without_spaces_around(text);
  return link.ends_with("/.git") ? normal_path(join_path(records, link)) : "";
}

bool is_commondir(const std::string& path) {
  return base_name(path) == "commondir" &&
         parent_path(parent_path(path)).ends_with("/.git/worktrees");
}

bool is_harmless_to_git(const std::string& path, const std::optional<std::string>& before,
                        const std::string& text, const Places& places) {
  if (is_commondir(path)) return text == usual_commondir;
  if (base_name(path) == ".git") return is_harmless_git_link(path, text, places);
  const bool is_config = base_name(path) == "config" || base_name(path) == "config.worktree";
  return is_config && path.contains("/.git/") && !path.contains("/hooks/") &&
         is_harmless_git_config(path, before, text, places);
}

void IgnoredFiles::note_write(const std::string& path) {
  if (path.ends_with("/.gitignore") || path.ends_with("/info/exclude")) distrusted_.insert(path);
}

bool IgnoredFiles::has(const std::string& path, const std::string& work_tree) {
  std::string asked;
  for (std::string each = path; each != work_tree; each = parent_path(each)) {
    if (folders_.contains(each)) return true;
    asked += format("./{}{}", relative_path(each, work_tree), '\0');
  }
  // The repository's own configuration could otherwise name a program to run.
  const std::string listed =
      output_of(
          {{"git", "-c", "core.fsmonitor=false", "check-ignore", "--verbose", "--stdin", "-z"},
           environment_avoiding(work_tree),
           work_tree},
          asked)
          .value_or("");
  const std::vector<std::string_view> fields = split(listed, '\0');
  bool is_ignored = false;
  for (std::size_t at = 0; at + 3 < fields.size(); at += 4) {
    // Each has its file, line, pattern and path.
    if (fields[at + 2].starts_with('!') || distrusted_.contains(join_path(work_tree, fields[at])))
      continue;
    is_ignored = true;
    if (std::string found = normal_path(join_path(work_tree, fields[at + 3])); found != path)
      folders_.insert(std::move(found));
  }
  return is_ignored;
}

}  // namespace toolgate::sandbox

#include "state/workspace/project.h"

#include <sys/stat.h>

#include <algorithm>
#include <optional>

#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::state {
namespace {

constexpr std::size_t max_git_file_bytes = std::size_t{1} << 20U;

std::string git_file(const std::string& path) {
  return text_or_empty(path, max_git_file_bytes);
}

// The existing path that a one-line file such as `commondir` names, or empty.
std::string path_named_in(const std::string& file, std::string_view prefix = "") {
  const std::string text = git_file(file);
  if (text.empty() || !text.starts_with(prefix)) return "";
  const std::string line = text.substr(0, text.find_first_of("\r\n"));
  return real_path(join_path(parent_path(file), line.substr(prefix.size()))).value_or("");
}

std::string git_folder_of(const std::string& work_tree) {
  const std::string entry = join_path(work_tree, ".git");
  return is_folder(entry) ? entry : path_named_in(entry, "gitdir: ");
}

bool is_submodule(const std::string& inner, const std::string& outer) {
  if (is_within(git_folder_of(inner), join_path(git_folder_of(outer), "modules"))) return true;
  const std::string wanted = "path = " + relative_path(inner, outer);
  const std::string declared = git_file(join_path(outer, ".gitmodules"));
  return std::ranges::any_of(split(declared, '\n'), [&](std::string_view line) {
    return line.substr(0, line.find('\r')).ends_with(wanted);
  });
}

// The folders that could be the root, nearest first.
std::vector<std::string> candidates(std::string folder, const std::string& home) {
  std::vector<std::string> found;
  for (; folder != "/" && folder != home; folder = parent_path(folder)) found.push_back(folder);
  return found;
}

// Making a folder called .git must not take what is around it out of its project.
bool is_repository(const std::string& work_tree) {
  return path_exists(join_path(git_folder_of(work_tree), "HEAD"));
}

std::string find_root(const std::string& working_folder, const std::string& home,
                      const std::vector<std::string>& trusted) {
  const std::vector<std::string> folders = candidates(working_folder, home);
  std::string top;
  for (const std::string& folder : folders) {
    if (!path_exists(join_path(folder, ".git"))) continue;
    // Codex's sandbox makes an empty /tmp/.git for as long as a command runs.
    if (is_everyones_folder(folder) && !is_repository(folder)) continue;
    if (!top.empty() && is_repository(top) && !is_submodule(top, folder)) break;
    top = folder;
  }
  if (!top.empty() || folders.empty()) return top;

  // A trusted file marks its project even after it was deleted, and an untrusted one below it does
  // not start another.
  auto marked = std::ranges::find_first_of(folders, trusted);
  if (marked == folders.end()) {
    marked = std::ranges::find_if(folders, [](const std::string& folder) {
      return path_exists(join_path(folder, policy_file_name));
    });
  }
  return marked == folders.end() ? working_folder : *marked;
}

// Any folder can name a repository as its own; it counts only if the repository points back.
void link_worktree(Project& project) {
  const std::string entry = join_path(project.root, ".git");
  const std::string own = is_folder(entry) ? "" : git_folder_of(project.root);
  if (own.empty() || path_named_in(join_path(own, "gitdir")) != entry) return;
  const std::string common = path_named_in(join_path(own, "commondir"));
  if (parent_path(own) != join_path(common, "worktrees")) return;
  project.git_folders = {own, common};
  if (base_name(common) == ".git") project.main_worktree = parent_path(common);
  project.key = project.main_worktree.empty() ? common : project.main_worktree;
}

}  // namespace

// A sandbox can write the repository's side of the link, so the worktree has to point back.
std::vector<std::string> other_worktrees(const Project& project, const std::string& home) {
  if (project.root.empty()) return {};
  const std::string links = join_path(
      project.git_folders.empty() ? join_path(project.root, ".git") : project.git_folders.back(),
      "worktrees");
  std::vector<std::string> found;
  if (!project.main_worktree.empty()) found.push_back(project.main_worktree);
  for (const FolderEntry& link : disk().list(links).value_or(std::vector<FolderEntry>())) {
    const std::string own = join_path(links, link.name);
    const std::string entry = path_named_in(join_path(own, "gitdir"));
    if (base_name(entry) == ".git" && path_named_in(entry, "gitdir: ") == own)
      found.push_back(parent_path(entry));
  }
  std::erase_if(found, [&](const std::string& folder) {
    return is_within(folder, project.root) || is_within(home, folder);
  });
  std::ranges::sort(found);
  return found;
}

bool is_everyones_folder(const std::string& path) {
  constexpr mode_t shared = S_ISVTX | S_IWOTH;
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && (status.st_mode & shared) == shared;
}

Result<Project> find_project(const std::string& chosen, const std::string& home, const Store& store,
                             const std::string& start) {
  Project project{.working_folder = real_path(start.empty() ? "." : start).value_or("")};
  if (chosen.empty()) {
    if (project.working_folder.empty()) return fail("the working folder no longer exists");
    auto trusted = store.trusted_projects();
    TOOLGATE_CHECK(trusted);
    project.root = find_root(project.working_folder, home, *trusted);
    const auto around = std::ranges::find_if(
        *trusted, [&](const std::string& other) { return is_within(project.root, other); });
    if (around != trusted->end() && std::ranges::count(*trusted, project.root) == 0)
      project.enclosing = *around;
  } else {
    project.root = real_path(chosen).value_or("");
    if (!is_folder(project.root)) return fail("--project {}: there is no such folder", chosen);
    if (project.root == "/" || project.root == home) {
      return fail("--project {}: a project is never / or your home folder", chosen);
    }
    if (!is_within(project.working_folder, project.root)) project.working_folder = project.root;
  }
  project.key = project.root.empty() ? project.working_folder : project.root;
  if (!project.root.empty()) link_worktree(project);
  if (project.enclosing == project.key) project.enclosing.clear();
  return project;
}

}  // namespace toolgate::state

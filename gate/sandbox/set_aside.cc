#include "gate/sandbox/set_aside.h"

#include <algorithm>
#include <filesystem>

#include "base/digest.h"
#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "gate/policy/disk.h"
#include "ruleset/glob.h"
#include "ruleset/path.h"

namespace toolgate {
namespace {

constexpr std::string_view harmless_git_keys[] = {"core.repositoryformatversion",
                                                  "core.filemode",
                                                  "core.bare",
                                                  "core.logallrefupdates",
                                                  "core.ignorecase",
                                                  "core.symlinks",
                                                  "core.worktree",
                                                  "extensions.objectformat",
                                                  "extensions.refstorage",
                                                  "user.name",
                                                  "user.email",
                                                  "remote.*.url",
                                                  "remote.*.fetch",
                                                  "branch.*.remote",
                                                  "branch.*.merge",
                                                  "submodule.*.url",
                                                  "submodule.*.active"};

bool is_harmless_git_config(const std::string& location) {
  const auto keys = output_of(
      {{"git", "config", "--file", location, "--name-only", "--list"}, own_environment(), "/"});
  return keys && std::ranges::all_of(split(*keys, '\n'), [](std::string_view key) {
           return key.empty() || std::ranges::any_of(harmless_git_keys, [&](auto glob) {
                    return glob_matches(glob, key);
                  });
         });
}

// Whether it only leads to a git folder whose own configuration is protected in turn.
bool is_harmless_git_link(const NewFile& file) {
  const std::string text = read_file(file.location, 4096).value_or(std::nullopt).value_or("");
  if (base_name(file.path) == "commondir")
    return text == "../..\n" && file.path.contains("/.git/worktrees/");
  constexpr std::string_view start = "gitdir: ";
  if (!text.starts_with(start)) return false;
  const std::string named = text.substr(start.size(), text.find('\n') - start.size());
  const std::string target = resolve_path(disk(), join_path(parent_path(file.path), named)).path;
  return target.contains("/.git/modules/") ||
         (parent_path(target).ends_with("/.git/worktrees") && path_exists(target + "/commondir"));
}

bool is_harmless(const NewFile& file, FileKind kind) {
  if (kind != FileKind::file) return false;
  const std::string_view name = base_name(file.path);
  if (name == ".git" || name == "commondir") return is_harmless_git_link(file);
  if (!file.path.contains("/.git/")) return false;
  return name.ends_with(".sample") || (name == "config" && is_harmless_git_config(file.location));
}

Result<> move(const std::string& from, const std::string& to) {
  namespace fs = std::filesystem;
  TOOLGATE_CHECK(make_private_folders(parent_path(to)));
  std::error_code error;
  fs::rename(from, to, error);
  if (!error) return {};
  fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::copy_symlinks, error);
  if (error) return fail("{}", error.message());
  return remove_tree(from);
}

void sort_out(const NewFile& file, const PathRules& rules, const std::string& shelf) {
  const FileKind kind = disk().kind_of(file.location);
  if (kind == FileKind::missing || rules.stance(file.path, kind).write != Opening::guarded ||
      is_harmless(file, kind))
    return;
  if (const auto entries = kind == FileKind::folder ? disk().list(file.location) : std::nullopt) {
    for (const auto& [name, ignored] : *entries)
      sort_out({join_path(file.path, name), join_path(file.location, name)}, rules, shelf);
    return;
  }
  const std::string name = relative_path(file.path, rules.policy().places().project);
  const std::string place = join_path(shelf, name.substr(name.starts_with('/') ? 1 : 0));
  const auto moved = move(file.location, place);
  log_line(moved ? format("{} appeared during the run, and would later run or count outside the "
                          "sandbox, so it was set aside as {}",
                          name, place)
                 : format("{} appeared during the run, and could not be set aside ({}); look at it "
                          "before anything runs it",
                          name, moved.error().message));
}

}  // namespace

void set_aside(const std::vector<NewFile>& files, const PathRules& rules) {
  const std::string shelf = join_path(rules.policy().places().state, "set-aside/" + random_hex(4));

  for (const NewFile& file : files) sort_out(file, rules, shelf);
}

Result<> set_aside_staged(const Stage& stage, const PathRules& rules) {
  const auto changes = stage.changes();
  TOOLGATE_CHECK(changes);
  std::vector<NewFile> written;
  for (const StagedChange& change : *changes) {
    if (change.kind != StagedChange::Kind::deleted)
      written.push_back({stage.project_path(change), stage.staged_path(change)});
  }
  set_aside(written, rules);
  return {};
}

}  // namespace toolgate

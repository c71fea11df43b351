#include "gate/confine/set_aside.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/digest.h"
#include "base/log.h"
#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/os/process.h"
#include "base/text.h"
#include "ruleset/engine/path.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::gate {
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
                                                  "core.autocrlf",
                                                  "pull.rebase",
                                                  "pull.ff",
                                                  "push.default",
                                                  "branch.*.rebase",
                                                  "remote.*.url",
                                                  "remote.*.fetch",
                                                  "branch.*.remote",
                                                  "branch.*.merge",
                                                  "submodule.*.url",
                                                  "submodule.*.active"};

std::optional<std::string> run_git_config(const NewFile& file, const std::string& project,
                                          std::initializer_list<std::string> words) {
  Command command{{"git", "config", "--file", file.location}, environment_avoiding(project), "/"};
  command.words.insert(command.words.end(), words);
  return output_of(command);
}

// The keys that are not known to be harmless. Nothing unless it is a repository's configuration.
std::optional<std::set<std::string>> risky_git_keys(const NewFile& file,
                                                    const std::string& project) {
  if (base_name(file.path) != "config" || !file.path.contains("/.git/") ||
      disk().kind_of(file.location) != FileKind::file)
    return std::nullopt;
  const auto listed = run_git_config(file, project, {"--name-only", "--list"});
  if (!listed) return std::nullopt;
  std::set<std::string> keys;
  for (const std::string_view key : split(*listed, '\n')) {
    if (!key.empty() &&
        std::ranges::none_of(harmless_git_keys, [&](auto glob) { return glob_matches(glob, key); }))
      keys.emplace(key);
  }
  return keys;
}

// Takes those out, once a copy is at `place`. Returns them.
std::optional<std::set<std::string>> disarm_git_config(const NewFile& file,
                                                       const std::string& project,
                                                       const std::string& place) {
  auto keys = risky_git_keys(file, project);
  std::error_code error;
  if (!keys || !make_private_folders(parent_path(place)) ||
      !std::filesystem::copy_file(file.location, place, error))
    return std::nullopt;
  for (const std::string& key : *keys) {
    if (!run_git_config(file, project, {"--unset-all", "--", key})) return std::nullopt;
  }
  return keys;
}

// Whether it only leads to a git folder whose own configuration is protected in turn.
bool is_harmless_git_link(const NewFile& file) {
  const std::string text = text_or_empty(file.location, 4096);
  if (base_name(file.path) == "commondir")
    return text == "../..\n" && file.path.contains("/.git/worktrees/");
  constexpr std::string_view start = "gitdir: ";
  if (!text.starts_with(start)) return false;
  const std::string named = text.substr(start.size(), text.find('\n') - start.size());
  const std::string target = resolve_path(disk(), join_path(parent_path(file.path), named)).path;
  return target.contains("/.git/modules/") ||
         (parent_path(target).ends_with("/.git/worktrees") && path_exists(target + "/commondir"));
}

bool can_stay(const NewFile& file, FileKind kind, const std::string& project) {
  if (kind != FileKind::file) return false;
  const std::string_view name = base_name(file.path);
  if (name == ".git" || name == "commondir") return is_harmless_git_link(file);
  if (!file.path.contains("/.git/")) return false;
  const auto keys = risky_git_keys(file, project);
  return name.ends_with(".sample") || (keys && keys->empty());
}

Result<> move(const std::string& from, const std::string& to) {
  namespace fs = std::filesystem;
  TOOLGATE_CHECK(make_private_folders(parent_path(to)));
  std::error_code error;
  fs::permissions(parent_path(from), fs::perms::owner_all, fs::perm_options::add, error);
  fs::rename(from, to, error);
  if (!error) return {};
  fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::copy_symlinks, error);
  if (error) return fail("{}", error.message());
  return remove_tree(from);
}

void sort_out(const NewFile& file, const sandbox::PathRules& rules,
              std::span<const std::string> spared, std::vector<NewFile>& unwanted) {
  const FileKind kind = disk().kind_of(file.location);
  if (kind == FileKind::missing || std::ranges::count(spared, file.path) > 0) return;
  const bool is_protected = rules.stance(file.path, kind).write == sandbox::Opening::guarded;
  if (is_protected ? can_stay(file, kind, rules.policy().places().project)
                   : rules.judge(EffectKind::write, file.path, kind).verdict != Verdict::deny)
    return;
  const auto entries = kind == FileKind::folder ? disk().list(file.location) : std::nullopt;
  if (!entries) {
    unwanted.push_back(file);
    return;
  }
  for (const auto& [name, ignored] : *entries)
    sort_out({join_path(file.path, name), join_path(file.location, name)}, rules, spared, unwanted);
}

// Returns what it did, as a sentence.
std::string shelve(const NewFile& file, const sandbox::PathRules& rules, const std::string& shelf) {
  const std::string& project = rules.policy().places().project;
  const JudgedEffect write =
      rules.judge(EffectKind::write, file.path, disk().kind_of(file.location));
  const std::string name = relative_path(file.path, project);
  const std::string place = join_path(shelf, name.substr(name.starts_with('/') ? 1 : 0));
  if (const auto keys = disarm_git_config(file, project, place)) {
    return format(
        "{} was taken out of the new {}, since git would act on it outside the sandbox; the whole "
        "file is kept as {}",
        cut(join(*keys, ", "), 1000), name, place);
  }
  const auto moved = move(file.location, place);
  const std::string what = format("{} appeared during the run, but is closed to writing ({}: {})",
                                  name, write.rule.text(), write.reason);
  return moved ? format("{}, so it was set aside as {}; move it back if you want it", what, place)
               : format("{}, and could not be set aside ({}); look at it before anything runs it",
                        what, moved.error().message);
}

// A folder that cannot be listed would hide a protected file. Says whether there was one.
bool unlock_new_folders(const sandbox::Plan& before, const sandbox::Plan& now) {
  bool found = false;
  for (const sandbox::Mount& mount : now.mounts) {
    if (mount.kind != sandbox::Mount::Kind::mask || !mount.is_folder ||
        before.access_to(mount.path) != sandbox::Access::write || disk().list(mount.path))
      continue;
    unlock_folders(mount.path);
    log_line(
        format("{} was left unreadable, and was opened to look for protected files", mount.path));
    found = true;
  }
  return found;
}

}  // namespace

std::vector<std::string> set_aside(const std::vector<NewFile>& files,
                                   const sandbox::PathRules& rules) {
  const std::string shelf = join_path(rules.policy().places().state, "set-aside/" + random_hex(4));
  std::vector<std::string> notes;
  for (const NewFile& file : files) {
    std::vector<NewFile> unwanted;
    sort_out(file, rules, {}, unwanted);
    for (const NewFile& each : unwanted) log_line(notes.emplace_back(shelve(each, rules, shelf)));
  }
  return notes;
}

Result<std::set<std::string>> find_guarded(const sandbox::Plan& plan, sandbox::PlanRequest request,
                                           const sandbox::PathRules& rules,
                                           sandbox::Survey& survey) {
  if (plan.tier() == sandbox::Tier::seccomp) return {};
  request.widened = plan.widened;
  auto now = sandbox::compile_plan(rules, request, survey);
  if (now && unlock_new_folders(plan, *now)) now = sandbox::compile_plan(rules, request, survey);
  TOOLGATE_CHECK(now);
  return std::move(now->guarded);
}

std::vector<std::string> set_aside_created(const sandbox::Plan& plan,
                                           const Result<std::set<std::string>>& guarded,
                                           const sandbox::PathRules& rules,
                                           std::span<const std::string> spared) {
  if (guarded) return set_aside_files(files_to_set_aside(plan, *guarded, rules, spared), rules);
  std::string note =
      "cannot look for protected files that the command created: " + guarded.error().message;
  log_line(note);
  return {std::move(note)};
}

std::vector<std::string> files_to_set_aside(const sandbox::Plan& plan,
                                            const std::set<std::string>& guarded,
                                            const sandbox::PathRules& rules,
                                            std::span<const std::string> spared) {
  std::vector<NewFile> unwanted;
  for (const std::string& path : guarded) {
    if (!plan.guarded.contains(path) && plan.access_to(path) == sandbox::Access::write)
      sort_out({path, path}, rules, spared, unwanted);
  }
  std::set<std::string> paths;
  for (NewFile& file : unwanted) paths.insert(std::move(file.path));
  return {paths.begin(), paths.end()};
}

std::vector<std::string> set_aside_files(const std::vector<std::string>& paths,
                                         const sandbox::PathRules& rules) {
  std::vector<NewFile> files;
  files.reserve(paths.size());
  for (const std::string& path : paths) files.push_back({path, path});
  return set_aside(files, rules);
}

}  // namespace toolgate::gate

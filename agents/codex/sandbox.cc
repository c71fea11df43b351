#include "agents/codex/sandbox.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "agents/rules/carried.h"
#include "agents/wiring/shell_wiring.h"
#include "agents/wiring/tracked_files.h"
#include "base/os/disk.h"
#include "base/os/fd.h"
#include "base/os/files.h"
#include "base/os/stamps.h"
#include "base/text.h"
#include "ruleset/syntax/glob.h"
#include "sandbox/access/survey.h"
#include "state/workspace/live_policy.h"

namespace toolgate::agents {
namespace {

constexpr std::string_view profile_name = "toolgate";

// Its hooks are not told, but each turn begins with a line of the transcript that says.
class TranscriptReader {
 public:
  std::optional<bool> has_sandbox(const std::string& path) {
    const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    Progress& progress = progress_[path];
    if (!file || lseek(file.get(), progress.offset, SEEK_SET) < 0) return std::nullopt;
    std::string text = read_to_end(file.get());
    text.resize(text.rfind('\n') + 1);
    progress.offset += static_cast<off_t>(text.size());
    for (const std::string_view line : split(text, '\n')) {
      const Json entry =
          line.contains(R"("turn_context")") ? Json::parse(line).value_or(Json()) : Json();
      if (entry["type"].string() != "turn_context") continue;
      const Json turn = entry["payload"];
      progress.has_sandbox = turn["permission_profile"]["type"].string() != "disabled" &&
                             turn["sandbox_policy"]["type"].string() != "danger-full-access";
    }
    return progress.has_sandbox;
  }

 private:
  struct Progress {
    off_t offset = 0;
    std::optional<bool> has_sandbox;
  };

  std::map<std::string, Progress> progress_;
};

using Entries = std::map<std::string, std::string>;

// Codex puts an empty file in the place of a denied path that is missing, but not of a glob's.
std::string as_glob(const std::string& path, FileKind kind) {
  if (kind == FileKind::folder) return escape_glob(path) + "/**";
  const std::size_t last =
      path.find_last_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789");
  return format("{}[{}]{}", escape_glob(path.substr(0, last)), path.at(last),
                escape_glob(path.substr(last + 1)));
}

// Globs for most names that begin with `start` and go on otherwise than any of `tails`.
void add_all_but(const std::string& start, const std::vector<std::string>& tails, int letters,
                 std::vector<std::string>& globs) {
  std::map<char, std::vector<std::string>> by_first;
  for (const std::string& tail : tails) {
    if (tail.empty() || std::isalnum(static_cast<unsigned char>(tail.front())) == 0) return;
    by_first[tail.front()].push_back(tail.substr(1));
  }
  std::string firsts;
  for (const auto& [first, rests] : by_first) firsts += first;
  globs.push_back(format("{}[!{}]*", start, firsts));
  if (letters == 1) return;
  for (const auto& [first, rests] : by_first) add_all_but(start + first, rests, letters - 1, globs);
}

// Its globs take no exceptions. The names that these leave out are listed file by file.
std::vector<std::string> names_closed_everywhere(const Policy& policy) {
  std::vector<std::string> globs;
  for (const ListedRule& rule : policy.rules()) {
    if (rule.kind != EffectKind::read || rule.verdict != Verdict::deny || rule.negated ||
        !rule.server.empty() || !rule.is_floating || rule.pattern.contains('/'))
      continue;
    const std::string start = rule.pattern.substr(0, rule.pattern.find_first_of("*?[\\"));
    std::vector<std::string> tails;
    for (const ListedRule& other : policy.rules()) {
      const std::string_view pattern = other.pattern;
      const std::string name(base_name(pattern.substr(0, pattern.find_last_not_of('/') + 1)));
      if (other.kind == EffectKind::read && other.negated && glob_matches(rule.pattern, name))
        tails.push_back(name.substr(std::min(start.size(), name.size())));
    }
    if (tails.empty()) {
      globs.push_back(rule.pattern);
    } else if (rule.pattern == start + '*') {
      add_all_but(start, tails, 3, globs);
    }
  }
  return globs;
}

void add_project_paths(const Policy& policy, Entries& entries) {
  const std::string& root = policy.places().project;
  const std::vector<std::string> names = names_closed_everywhere(policy);
  for (const std::string& name : names)
    entries[format("{}/**/{}", escape_glob(root), name)] = "deny";
  const sandbox::PathRules rules(policy, nullptr);
  sandbox::Survey survey(disk(), settled_folder_stamp);
  survey.begin(rules);
  std::string closed;
  auto landmarks = survey.walk(root, rules).value_or(std::vector<sandbox::Landmark>());
  std::ranges::sort(landmarks, {}, &sandbox::Landmark::path);
  for (const auto& [path, kind, stance] : landmarks) {
    const std::string name(base_name(path));
    const auto matches = [&](const std::string& glob) { return glob_matches(glob, name); };
    // It keeps those two read-only by itself.
    if (kind == FileKind::symlink || is_within(path, join_path(root, ".git")) ||
        is_within(path, join_path(root, ".codex")) || is_within(path, closed))
      continue;
    if (stance.read > sandbox::Opening::closed_by_default) {
      if (kind == FileKind::folder || std::ranges::none_of(names, matches))
        entries[as_glob(path, kind)] = "deny";
      closed = path;
    } else if (stance.write > sandbox::Opening::closed_by_default &&
               !path.contains("/node_modules/") && escape_glob(path) == path) {
      entries[path] = "read";
    }
  }
}

// Such as the credential stores.
void add_outside_paths(const Policy& policy, Entries& entries) {
  const Places& places = policy.places();
  for (const ListedRule& rule : policy.rules()) {
    if (rule.kind != EffectKind::read || rule.verdict != Verdict::deny || rule.negated ||
        !rule.server.empty() || rule.is_floating || rule.is_default() ||
        is_within(rule.start, places.project) || is_within(places.project, rule.start) ||
        !path_exists(rule.start))
      continue;
    if (!rule.has_wildcard) {
      entries[rule.start] = "deny";
    } else if (rule.pattern.starts_with("~/")) {
      entries[rule.pattern] = "deny";
    }
  }
}

// The profile that the user's settings come to. Empty if they turn its sandbox off.
std::string users_profile(const SettingsFile& users) {
  const std::string mode = users.at({"sandbox_mode"}).text();
  std::string named = users.at({"default_permissions"}).string().value_or(":workspace");
  if (mode == "danger-full-access" || (mode.empty() && named == ":danger-full-access")) return "";
  if (mode.empty()) return named;
  return mode == "read-only" ? ":read-only" : ":workspace";
}

using CodexSettings = std::map<KeyPath, std::string>;  // With JSON for each value.

KeyPath in_profile(std::string table, std::string key) {
  return {"permissions", std::string(profile_name), std::move(table), std::move(key)};
}

CodexSettings wanted_settings(const Policy& policy, const SettingsFile& users) {
  const std::string base = users_profile(users);
  if (base.empty()) return {};
  CodexSettings wanted{{{"default_permissions"}, json_quote(profile_name)},
                       {{"permissions", std::string(profile_name), "extends"}, json_quote(base)}};
  Entries entries;
  // A profile takes the place of that table.
  if (const Json old = users.at({"sandbox_workspace_write"}); base == ":workspace") {
    for (const std::string& folder : json_strings(old["writable_roots"])) entries[folder] = "write";
    if (old["exclude_slash_tmp"].boolean() == true) entries[":slash_tmp"] = "read";
    if (old["exclude_tmpdir_env_var"].boolean() == true) entries[":tmpdir"] = "read";
    if (old["network_access"].boolean() == true) wanted[in_profile("network", "enabled")] = "true";
  }
  add_project_paths(policy, entries);
  add_outside_paths(policy, entries);
  for (const auto& [path, access] : entries)
    wanted[in_profile("filesystem", path)] = json_quote(access);
  const KeyPath secrets{"shell_environment_policy", "ignore_default_excludes"};
  if (users.at(secrets).is_missing()) wanted[secrets] = "false";
  return wanted;
}

std::string codex_project_settings(const state::Workspace& workspace) {
  return join_path(workspace.project.root, ".codex/config.toml");
}

std::string why_settings_stay(const state::Workspace& workspace) {
  if (workspace.project.root.empty()) return "this is no project";
  const std::string path = codex_project_settings(workspace);
  const SettingsFile own = settings_or_none(path);
  if (!is_within(real_path(parent_path(path)).value_or(path), workspace.project.root) ||
      !is_within(real_path(path).value_or(path), workspace.project.root))
    return ".codex/config.toml lies behind a link that leads out of the project";
  // Its paths are this machine's, so not even --shared puts them there.
  if (git_tracks(path)) return "git tracks .codex/config.toml";
  if (!own.at({"sandbox_mode"}).is_missing() || !own.at({"sandbox_workspace_write"}).is_missing() ||
      own.at({"default_permissions"}).string().value_or(std::string(profile_name)) != profile_name)
    return ".codex/config.toml chooses a sandbox itself";
  return "";
}

// The project's settings would outrank it.
std::string profile_with_own_sandbox(const state::Workspace& workspace) {
  const auto chooses = [](Json table) {
    return !table["sandbox_mode"].is_missing() || !table["default_permissions"].is_missing();
  };
  const std::string path = user_settings_path(Agent::codex, workspace);
  for (const std::string& file : files_in(parent_path(path), ".config.toml")) {
    if (chooses(settings_or_none(file).root())) return std::string(base_name(file));
  }
  const SettingsFile users = settings_or_none(path);
  for (const auto& [name, table] : users.at({"profiles"}).members()) {
    if (chooses(table)) return name;
  }
  return "";
}

}  // namespace

bool has_codex_sandbox(Json input, const Surroundings& around) {
  static TranscriptReader transcripts;
  if (const auto told = transcripts.has_sandbox(input["transcript_path"].text())) return *told;
  return std::ranges::none_of(around.process.words(), [](const std::string& word) {
    return word == "--yolo" || word == "--dangerously-bypass-approvals-and-sandbox" ||
           word == "danger-full-access" || word == "--sandbox=danger-full-access";
  });
}

// It takes over a line that is just `apply_patch`, but not a rewritten one. For other lines it has
// a link of that name to its own program.
std::string codex_own_programs(const Surroundings& around) {
  const std::string settings = user_settings_path(Agent::codex, around.workspace);
  const auto own = real_path(around.process.in_proc("exe"));
  for (const std::string& kind : files_in(join_path(parent_path(settings), "tmp"), "")) {
    for (const std::string& folder : files_in(kind, "")) {
      if (own && real_path(join_path(folder, "apply_patch")) == *own) return folder;
    }
  }
  return "";
}

std::string why_no_codex_profile(const state::Workspace& workspace) {
  const std::string profile = profile_with_own_sandbox(workspace);
  return profile.empty() ? why_settings_stay(workspace)
                         : format("your profile {} chooses a sandbox itself", visible(profile));
}

std::vector<WiringChange> project_into_codex(const WiringRequest& /*request*/,
                                             const state::Workspace& workspace) {
  if (!why_settings_stay(workspace).empty()) return {};
  const auto policy = state::LivePolicy::load({.policy = workspace.options.policy,
                                               .project = workspace.options.project,
                                               .agent = "codex",
                                               .folder = workspace.project.root});
  if (!policy) return {};
  const SettingsFile users = settings_or_none(user_settings_path(Agent::codex, workspace));
  const CodexSettings wanted = profile_with_own_sandbox(workspace).empty()
                                   ? wanted_settings(*(*policy)->loaded(), users)
                                   : CodexSettings();
  WiringChange change{.file = codex_project_settings(workspace),
                      .summary = std::string(projection_summary),
                      .client = "codex",
                      .project = workspace.project.root};
  const SettingsFile own = settings_or_none(change.file);
  std::vector<KeyPath> made{{"default_permissions"}, in_profile("network", "enabled")};
  for (const JsonMember& entry :
       own.at({"permissions", std::string(profile_name), "filesystem"}).members())
    made.push_back(in_profile("filesystem", entry.key));
  for (const auto& [key, value] : wanted) {
    const bool is_projects_choice =
        key.front() == "shell_environment_policy" && !own.at(key).is_missing();
    if (own.at(key).raw() != value && !is_projects_choice)
      change.edits.push_back({SettingsEdit::Kind::set, key, {value}});
  }
  for (const KeyPath& key : made) {
    if (!wanted.contains(key) && !own.at(key).is_missing())
      change.edits.push_back({SettingsEdit::Kind::remove, key});
  }
  if (wanted.empty() && !change.edits.empty())
    change.edits.push_back(
        {SettingsEdit::Kind::remove, {"permissions", std::string(profile_name)}});
  return change.edits.empty() ? std::vector<WiringChange>() : std::vector{std::move(change)};
}

}  // namespace toolgate::agents

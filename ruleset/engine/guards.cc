#include "ruleset/engine/guards.h"

#include <algorithm>
#include <span>
#include <string_view>

#include "base/text.h"
#include "ruleset/engine/path.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::inline ruleset {
namespace {

template <typename Item>
void add_of_agents(std::vector<Item>& items, std::vector<Item> AgentFacts::* more) {
  for (const AgentFacts& agent : all_agent_facts())
    items.insert(items.end(), (agent.*more).begin(), (agent.*more).end());
}

Globs credential_stores() {
  Globs stores{"~/.cargo/credentials*",     "~/.config/gcloud",      "~/.config/gh/hosts.yml",
               "~/.config/git/credentials", "~/.docker/config.json", "~/.local/share/keyrings"};
  add_of_agents(stores, &AgentFacts::secrets);
  std::ranges::sort(stores);
  stores.insert(stores.begin(), {"~/.ssh", "~/.aws", "~/.azure", "~/.gnupg", "~/.kube", "~/.netrc",
                                 "~/.npmrc", "~/.pypirc", "~/.pgpass", "~/.git-credentials",
                                 "~/.password-store", "~/.vault-token"});
  return stores;
}

constexpr std::string_view policy_files[] = {policy_file_name};
constexpr std::string_view gate_scripts[] = {"~/.local/share/toolgate"};

Globs run_later() {
  Globs paths{"**/.git/hooks",
              "**/.git/config",
              "**/.git/config.worktree",
              "**/.git/commondir",
              "**/.git/modules/**/hooks",
              "**/.git/modules/**/config",
              "**/.git/modules/**/commondir",
              "**/.git/worktrees/**/hooks",
              "**/.git/worktrees/**/config",
              "**/.git/worktrees/*/config.worktree",
              "**/.git/worktrees/*/commondir",
              ".mcp.json"};
  add_of_agents(paths, &AgentFacts::settings_names);
  paths.insert(paths.end(), {".envrc", ".githooks", ".husky"});
  // Only a pattern with a fixed start is followed through symlinks.
  paths.insert(paths.end(), {"./.git/hooks", "./.mcp.json"});
  add_of_agents(paths, &AgentFacts::settings_files);
  paths.insert(paths.end(), {"~/.gitconfig", "~/.config/git/config", "~/.profile", "~/.bashrc",
                             "~/.bash_profile", "~/.bash_login", "~/.bash_logout",
                             "~/.bash_aliases", "~/.zshenv", "~/.zshrc", "~/.zprofile", "~/.zlogin",
                             "~/.zlogout", "~/.config/fish"});
  return paths;
}

// A policy of the caller's choosing would be trusted as it stands.
constexpr std::string_view approving_commands[] = {"toolgate approve",
                                                   "toolgate lsp",
                                                   "toolgate trust",
                                                   "toolgate pins accept",
                                                   "toolgate init",
                                                   "toolgate changes apply",
                                                   "toolgate run --policy",
                                                   "toolgate call --policy",
                                                   "toolgate serve --policy",
                                                   "toolgate tools --policy",
                                                   "toolgate suggest --apply",
                                                   "toolgate undo"};

Pattern path_pattern(std::string_view text) {
  return parse_pattern(EffectKind::read, text).value();
}

RuleList guard(std::vector<EffectKind> kinds, Verdict verdict, std::string_view reason,
               std::span<const std::string_view> patterns) {
  RuleList list{.kinds = std::move(kinds), .verdict = verdict, .reason = std::string(reason)};
  list.remember = false;
  list.patterns.reserve(patterns.size());
  for (const std::string_view text : patterns)
    list.patterns.push_back(parse_pattern(list.kinds.front(), text).value());
  return list;
}

// Adds each pattern again where a variable has moved what it names.
void add_moved(RuleList& list, const Places& places) {
  const std::size_t count = list.patterns.size();
  for (const auto& [variable, usual, below] : relocations()) {
    const auto value = places.moved.find(std::string(variable));
    if (value == places.moved.end()) continue;
    const std::string folder = normal_path(join_path(value->second, below));
    if (folder == join_path(places.home, usual) || is_within(folder, "/dev")) continue;
    for (std::size_t i = 0; i < count; ++i) {
      const std::string text = list.patterns[i].text;
      const std::string_view from_home =
          std::string_view(text).substr(text.starts_with("~/") ? 2 : 0);
      // An agent may keep the project's worktree in its folder.
      const bool takes_all = from_home == usual &&
                             (is_within(places.project, folder) || is_within(places.home, folder));
      if (!is_within(from_home, usual) || takes_all) continue;
      Pattern moved = literal_path_pattern(folder, PathReach::tree);
      const std::string_view rest = from_home.substr(usual.size());
      if (!rest.empty())
        std::ranges::move(path_pattern(rest).steps, std::back_inserter(moved.steps));
      moved.text += rest;
      moved.read_from = text;
      list.patterns.push_back(std::move(moved));
    }
  }
}

// Any word may name a script, even one that does not exist yet.
void add_hook_files(const HookSettings& hook, const std::string& folder, const Places& places,
                    const Filesystem& files, RuleList& list) {
  for (const std::string& word : hook.command) {
    const bool found_on_path = &word == &hook.command.front() && !word.contains('/');
    if (found_on_path) continue;
    const std::size_t value = word.starts_with('-') ? word.find('=') + 1 : 0;
    const std::string path = absolute_path(word.substr(value), folder, places.home);
    if (resolve_path(files, path).kind == FileKind::folder) continue;
    list.patterns.push_back(literal_path_pattern(path, PathReach::entry));
  }
}

// Where the folder holds the whole project, only the hooks in it can be protected.
void add_git_hooks(const Places& places, RuleList& list) {
  for (const std::string& folder : places.git.run_later) {
    if (is_within(folder, "/dev")) continue;
    if (!is_within(places.project, folder)) {
      list.patterns.push_back(literal_path_pattern(folder, PathReach::tree));
      continue;
    }
    for (const std::string_view hook : {"pre-*", "post-*", "*-msg", "reference-transaction"})
      list.patterns.push_back(path_pattern(join_path(escape_glob(folder), hook)));
  }
}

}  // namespace

const std::string& folder_of(const Layer& layer, const Places& places) {
  return layer.anchor.empty() ? places.working_folder : layer.anchor;
}

bool is_shipped_setting(const JudgedEffect& effect) {
  return effect.rule.is_built_in() && effect.verdict == Verdict::ask && effect.names_no_folder &&
         effect.target.contains("/node_modules/");
}

std::string packages_folder_of(const std::string& shipped) {
  return shipped.substr(0, shipped.find("/node_modules/")) + "/node_modules";
}

void ask_about_policy_text(JudgedEffect& effect, const Places& places) {
  const auto names_one = [](std::string_view pattern) {
    return pattern.ends_with(policy_file_name);
  };
  if (effect.verdict != Verdict::deny || !effect.rule.is_built_in() ||
      base_name(effect.target) != policy_file_name || effect.target == places.chosen_policy ||
      !std::ranges::all_of(split(effect.cause, ','), names_one))
    return;
  effect.verdict = Verdict::ask;
  effect.reason = "protected: its new text can only tighten the policy until you trust it";
}

void ask_about_other_policy(JudgedEffect& effect, const Places& places) {
  if (effect.kind != EffectKind::remove || effect.verdict != Verdict::deny ||
      is_within(places.project, parent_path(effect.target)))
    return;
  ask_about_policy_text(effect, places);
  if (effect.verdict == Verdict::ask) effect.reason = "protected: a worktree's or a clone's policy";
}

std::vector<std::string> skill_folders(const Places& places) {
  std::vector<std::pair<std::string_view, std::string_view>> all{{".agents", "skills"}};
  add_of_agents(all, &AgentFacts::skills);
  return mapped(all, [&](const auto& folder) {
    return join_path(place_of(folder.first, places), folder.second);
  });
}

std::vector<Relocation> relocations() {
  std::vector<Relocation> all;
  add_of_agents(all, &AgentFacts::relocations);
  all.insert(all.end(), {{"XDG_CONFIG_HOME", ".config"},
                         {"XDG_DATA_HOME", ".local/share"},
                         {"CARGO_HOME", ".cargo"},
                         {"DOCKER_CONFIG", ".docker"},
                         {"GH_CONFIG_DIR", ".config/gh"},
                         {"GIT_CONFIG_GLOBAL", ".gitconfig"},
                         {"GNUPGHOME", ".gnupg"},
                         {"PASSWORD_STORE_DIR", ".password-store"}});
  return all;
}

std::string place_of(std::string_view usual, const Places& places) {
  for (const Relocation& relocation : relocations()) {
    const auto value = places.moved.find(std::string(relocation.variable));
    if (relocation.usual == usual && value != places.moved.end())
      return join_path(value->second, relocation.below);
  }
  return join_path(places.home, usual);
}

std::vector<RuleList> guard_lists(const PolicyInputs& inputs, const Filesystem& files) {
  const Places& places = inputs.places;
  const std::vector any_use{EffectKind::read, EffectKind::write, EffectKind::remove};
  const std::vector changes{EffectKind::write, EffectKind::remove};
  std::vector<RuleList> lists;

  lists.push_back(
      guard(any_use, Verdict::deny, "credential stores are always denied", credential_stores()));

  add_moved(lists.back(), places);
  if (!places.state.empty()) {
    lists.push_back(guard(any_use, Verdict::deny, "the gate's own state is always denied", {}));
    lists.back().patterns.push_back(literal_path_pattern(places.state, PathReach::tree));
  }

  lists.push_back(
      guard(changes, Verdict::deny, "no tool may change how agents start the gate", gate_scripts));

  lists.push_back(guard(changes, Verdict::deny, "no tool may change a policy file", policy_files));
  for (const std::string& path : places.policy_files) {
    lists.back().patterns.push_back(literal_path_pattern(path, PathReach::tree));
  }

  lists.push_back(
      guard(changes, Verdict::ask, "protected: what it holds would run later", run_later()));
  add_moved(lists.back(), places);
  add_git_hooks(places, lists.back());
  // A .git that is a file says where the hooks are.
  lists.back().patterns.push_back(path_pattern(".git"));
  lists.back().patterns.back().reach = PathReach::entry;

  lists.push_back(guard(changes, Verdict::ask, "protected: a hook's command names it", {}));
  for (const Layer& layer : inputs.layers) {
    if (!layer.trusted) continue;
    for (const WrittenHook& hook : layer.trusted->hooks) {
      add_hook_files(hook.settings, folder_of(layer, places), places, files, lists.back());
    }
  }

  lists.push_back(guard({EffectKind::exec}, Verdict::deny,
                        "only the user may approve, trust, undo or choose a policy",
                        approving_commands));
  return lists;
}

}  // namespace toolgate::inline ruleset

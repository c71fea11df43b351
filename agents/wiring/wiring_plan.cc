#include "agents/wiring/wiring_plan.h"

#include <algorithm>

#include "agents/adapter.h"
#include "agents/rules/carried.h"
#include "agents/wiring/acp_wiring.h"
#include "agents/wiring/shell_wiring.h"
#include "agents/wiring/starter_policy.h"
#include "agents/wiring/tracked_files.h"
#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/syntax/toml_text.h"

namespace toolgate::agents {
namespace {

constexpr std::string_view gate_entry_name = "toolgate";

void add_once(std::vector<std::string>& lines, std::string line) {
  if (std::ranges::count(lines, line) == 0) lines.push_back(std::move(line));
}

std::string why_kept(std::string_view name, bool is_user_wide) {
  return format("git tracks {}; {}", name,
                is_user_wide ? "`toolgate init --shared` in your home folder changes it"
                             : "--shared changes it for everyone who has it");
}

// Whether it can be made on the file as it is. If not, the plan says why.
bool fits_its_file(WiringChange change, const WiringRequest& request, WiringPlan& plan) {
  if (request.keeps(change.file)) {
    add_once(plan.problems, why_kept(change.file, change.project.empty()));
    return false;
  }
  std::vector<KeyPath> made;
  auto text = read_file(change.file, max_agent_settings_bytes);
  const Result<std::string> changed = text
                                          ? with_change(std::move(*text).value_or(""), change, made)
                                          : std::unexpected(text.error());
  if (!changed) add_once(plan.problems, changed.error().message);
  return changed.has_value();
}

// What a wrapped entry gets beside its command.
std::string further_settings(const std::vector<SettingsEdit>& edits) {
  std::string text;
  for (const SettingsEdit& edit : edits) {
    const std::string& key = edit.key.front();
    if (edit.kind == SettingsEdit::Kind::set && edit.key.size() == 1 && key != "command" &&
        key != "args" && key != "type") {
      text += format("{}{} = {}", text.empty() ? "\n  and set " : ", ", key, edit.values.front());
    }
  }
  return text;
}

SettingsFile policy_as_settings(const std::optional<std::string>& text) {
  return SettingsFile::parse(std::string(state::project_policy_name), text.value_or(""))
      .value_or(SettingsFile());
}

// Whether `toolgate serve` alone has tools to offer.
bool has_tools_to_serve(const state::PolicySource& source) {
  const SettingsFile policy = policy_as_settings(source.disk_text());
  // The user's policy has them on for whichever agent is in host mode.
  const Json builtins =
      source.location().kind == LayerKind::user ? Json() : policy.at({"builtins"});
  return builtins.boolean() == true || !builtins.elements().empty() ||
         !policy.at({"plugins"}).members().empty() ||
         std::ranges::any_of(policy.at({"servers"}).members(), [](const JsonMember& server) {
           return server.value["command"].string() || server.value["url"].string();
         });
}

class ServerPlanner {
 public:
  ServerPlanner(const WiringRequest& request, const std::vector<state::PolicySource>& sources,
                const state::Workspace& workspace)
      : request_(request), workspace_(workspace) {
    bool has_policy = workspace.project.root.empty();
    for (const state::PolicySource& source : sources) {
      const state::PolicyLocation& location = source.location();
      if (location.role != state::PolicyLocation::Role::usual) continue;
      if (location.kind == LayerKind::user) {
        user_path_ = location.path;
        user_policy_ = policy_as_settings(source.disk_text());
      } else if (location.kind == LayerKind::project && !location.only_tightens) {
        has_policy = has_policy || source.is_there() || path_exists(location.path) ||
                     git_tracks(location.path);
      }
    }
    if (has_policy) {
      offer_newer_starter();
    } else {
      starter_ = starter_policy(workspace.places());
    }
  }

  WiringPlan plan() {
    for (const McpClient* client : request_.clients) collect(*client);
    for (const ConfiguredServer& server : chosen_) wrap(server);
    plan_.has_builtins = user_policy_.at({"builtins"}).boolean() == true;
    if (request_.host && !plan_.has_builtins) {
      plan_.has_builtins = add_to_user_policy("turn the gate's built-in tools on",
                                              {SettingsEdit::Kind::set, {"builtins"}, {"true"}});
    }
    if (starter_) {
      plan_.starter = {.file = starter_path(),
                       .summary = plan_.earlier_starter
                                      ? "bring the starter policy up to date, and trust it"
                                      : "write a starter policy, and trust it",
                       .project = workspace_.project.root,
                       .content = starter_};
    }
    return std::move(plan_);
  }

 private:
  std::string starter_path() const {
    return join_path(workspace_.project.root, state::project_policy_name);
  }

  void offer_newer_starter() {
    const std::string old = text_or_empty(starter_path(), max_policy_bytes);
    auto newer = newer_starter(starter_path(), old, workspace_);
    if (!newer) return;
    if (request_.keeps(starter_path())) {
      plan_.notes.push_back(format("there is a newer starter policy, but {}",
                                   why_kept(state::project_policy_name, false)));
      return;
    }
    starter_ = std::move(newer);
    plan_.earlier_starter = old;
  }

  void leave(const ConfiguredServer& server, std::string_view why) {
    plan_.notes.push_back(
        format("{}: \"{}\" is left unwrapped: {}", server.client->name, server.name, why));
  }

  std::string why_outside(const std::string& file) const {
    const std::string& root = workspace_.project.root;
    if (!is_within(file, root)) return format("{} is outside the project", file);
    return format("{} is a link that leads out of the project", relative_path(file, root));
  }

  bool needs_override(const ConfiguredServer& server) const { return request_.keeps(server.file); }

  void collect(const McpClient& client) {
    const DeclaredServers declared = declared_servers(client, workspace_);
    for (const std::string& problem : declared.problems) add_once(plan_.problems, problem);
    const auto is_same_entry = [](const ConfiguredServer& a, const ConfiguredServer& b) {
      return a.file == b.file && a.key == b.key;
    };
    for (const ConfiguredServer& server : declared.all) {
      // Several clients read .mcp.json.
      const auto is_this = [&](const ConfiguredServer& one) { return is_same_entry(one, server); };
      if (!server.enabled || server.is_gated() ||
          (std::ranges::any_of(chosen_, is_this) && !needs_override(server))) {
        continue;
      }
      const auto used = std::ranges::find(declared.in_use, server.name, &ConfiguredServer::name);
      const bool is_named = used != declared.in_use.end();
      if (needs_override(server) && !(is_named && is_same_entry(*used, server))) continue;
      const bool is_pieced =
          is_named && std::ranges::any_of(declared.all, [&](const ConfiguredServer& one) {
            return is_same_entry(one, *used) && one.command != used->command;
          });
      const std::string name = relative_path(server.file, workspace_.project.root);
      if (is_pieced) {
        leave(server, "its command is put together from several files");
      } else if (server.scope == ConfigScope::project &&
                 !is_within(real_path(server.file).value_or(""), workspace_.project.root)) {
        leave(server, why_outside(server.file));
      } else if (needs_override(server) &&
                 (!client.local_file(workspace_) || server.scope != ConfigScope::project)) {
        leave(server, why_kept(name, server.scope == ConfigScope::user));
      } else {
        chosen_.push_back(server);
      }
    }
  }

  bool add_to_user_policy(std::string summary, SettingsEdit edit) {
    WiringChange change{
        .file = user_path_, .summary = std::move(summary), .edits = {std::move(edit)}};
    if (!fits_its_file(change, request_, plan_)) return false;
    plan_.policies.push_back(std::move(change));
    return true;
  }

  // A table holds for every server of its name, and a project's own policy is never changed.
  bool rules_fit_a_policy(const ConfiguredServer& server, const ServerNeeds& needs) const {
    const bool is_ambiguous = std::ranges::any_of(chosen_, [&](const ConfiguredServer& other) {
      return other.name == server.name && needs_here(other) != needs;
    });
    if (is_ambiguous || server.scope == ConfigScope::local) return false;
    if (server.scope == ConfigScope::project) return starter_.has_value();
    const Json written = user_policy_.at({"servers", server.name});
    return !request_.keeps(user_path_) &&
           (written.is_missing() ||
            canonical_json(written) == canonical_json(Json::trusted(needs.table())));
  }

  ServerNeeds needs_here(const ConfiguredServer& server) const {
    ServerNeeds needs = needs_of(server, workspace_);
    // A server's default would go before the user's own.
    if (!user_policy_.at({"tools", "default"}).is_missing()) needs.preset.clear();
    if (is_distrusted(server)) {
      needs.read = needs.hosts = {};
      std::erase_if(needs.write, [&](const std::string& path) {
        return !is_within(path, workspace_.project.root);
      });
    }
    return needs;
  }

  bool is_distrusted(const ConfiguredServer& server) const {
    return server.scope == ConfigScope::project && !request_.trusts_project;
  }

  void write_rules(const ConfiguredServer& server, const ServerNeeds& needs) {
    const bool is_projects = server.scope == ConfigScope::project;
    const SettingsEdit edit{SettingsEdit::Kind::set,
                            {"servers", server.name},
                            {needs.table(is_projects ? workspace_.project.root : "")}};
    if (edit.values.front() == "{}" || !written_.emplace(server.scope, server.name).second) return;
    if (is_projects && starter_) {
      starter_ = edited_toml(*starter_, edit);
    } else if (user_policy_.at(edit.key).is_missing()) {
      const std::string table = edited_toml("", edit);
      add_to_user_policy("add " + replace_all(table.substr(0, table.size() - 1), "\n", "\n    "),
                         edit);
    }
  }

  // The client prefers an entry for this project in the user's own file.
  Result<> override_locally(WiringChange& change, const ConfiguredServer& server) const {
    std::string entry = server.entry;
    for (const SettingsEdit& edit : change.edits) {
      auto edited = edited_settings(server.file, entry, edit);
      TOOLGATE_CHECK(edited);
      entry = std::move(*edited);
    }
    const ConfigFile local = server.client->local_file(workspace_).value();
    change.file = local.path;
    change.edits = {{SettingsEdit::Kind::set, key_below(local.key, server.name), {entry}}};
    return {};
  }

  GateProgram gate_for(const ConfiguredServer& server) {
    if (!request_.shared || server.scope != ConfigScope::project) return request_.gate;
    if (!is_program_there("toolgate"))
      add_once(plan_.notes, "a shared file runs `toolgate` by name, so put it on your PATH");
    return {.path = "toolgate"};
  }

  void wrap(const ConfiguredServer& server) {
    const ServerNeeds needs = needs_here(server);
    if (is_distrusted(server)) {
      if (const std::string why = why_it_takes_trust(server, workspace_); !why.empty()) {
        leave(server, format("the project declares it, and {}; that takes --trust", why));
        return;
      }
      if (const ServerNeeds all = needs_of(server, workspace_);
          all.hosts != needs.hosts || all.read != needs.read || all.write != needs.write) {
        add_once(plan_.notes,
                 format("without --trust, \"{}\" gets none of the hosts and paths that "
                        "the project names for it",
                        visible(server.name)));
      }
    }
    const bool in_policy = rules_fit_a_policy(server, needs);
    auto wrapping =
        wrap_server(server, gate_for(server), needs, in_policy ? KeyPath() : needs.flags());
    if (!wrapping) {
      leave(server, wrapping.error().message);
      return;
    }
    std::vector<std::string>& words = wrapping->wrapped.command;
    const std::string shown =
        visible(without_secrets(server, shell_words({words.begin() + 1, words.end()})));
    WiringChange change{
        .file = server.file,
        .summary = format("wrap \"{}\": toolgate {}{}", visible(server.name), shown,
                          further_settings(wrapping->edits)),
        .client = std::string(server.client->name),
        .project = server.scope == ConfigScope::user ? "" : workspace_.project.root,
        .edits = std::move(wrapping->edits),
        .is_indivisible = !server.url.empty() || server.entry.contains("\"envFile\"")};
    if (needs_override(server)) {
      if (const auto made = override_locally(change, server); !made) {
        leave(server, made.error().message);
        return;
      }
      change.summary = format("override \"{}\" of the tracked {}, for you alone: toolgate {}",
                              visible(server.name), base_name(server.file), shown);
    } else {
      for (SettingsEdit& edit : change.edits)
        edit.key.insert(edit.key.begin(), server.key.begin(), server.key.end());
    }
    if (!fits_its_file(change, request_, plan_)) return;
    if (in_policy) write_rules(server, needs);
    if (needs.is_container) {
      add_once(plan_.notes, format("\"{}\" starts a container, so it gets sandbox = false: its "
                                   "calls are checked, but it is not confined",
                                   server.name));
    }
    words.front() = request_.gate.path;  // For the trial.
    plan_.servers.push_back({server, std::move(wrapping->wrapped), std::move(change)});
  }

  const WiringRequest& request_;
  const state::Workspace& workspace_;
  std::string user_path_;
  SettingsFile user_policy_;
  std::optional<std::string> starter_;
  std::vector<ConfiguredServer> chosen_;
  std::set<std::pair<ConfigScope, std::string>> written_;
  WiringPlan plan_;
};

// Whether the agent has, or will have, an entry for `toolgate serve` alone.
bool plan_gate_entry(Agent agent, const WiringRequest& request, const state::Workspace& workspace,
                     WiringPlan& plan) {
  const McpClient& client = client_of(agent);
  for (const ConfiguredServer& server : declared_servers(client, workspace).all) {
    const auto has = [&](std::string_view word) {
      return std::ranges::count(server.command, word) > 0;
    };
    if (server.is_gated() && server.enabled && server.scope == ConfigScope::user && !has("--") &&
        !has("--url")) {
      return true;
    }
    if (server.name != gate_entry_name) continue;
    if (server.is_gated() && server.enabled) return true;
    add_once(plan.problems, format("{}: the server \"{}\" is in the way of the gate's own entry",
                                   server.file, gate_entry_name));
    return false;
  }
  // It goes into the settings if they may hold servers.
  const ConfigFiles files = client.files(workspace);
  WiringChange change = settings_change(
      agent,
      format("add the server \"{}\", for the tools that the policy itself offers", gate_entry_name),
      workspace);
  if (std::ranges::count(files, change.file, &ConfigFile::path) == 0) change.file = files[0].path;
  change.edits = {{SettingsEdit::Kind::set,
                   key_below(files[0].key, std::string(gate_entry_name)),
                   {gate_entry(agent, request.gate)}}};
  if (!fits_its_file(change, request, plan)) return false;
  plan.agents.push_back(std::move(change));
  return true;
}

// What else the agent's settings need.
std::optional<WiringChange> preparation(Agent agent, bool has_entry, const WiringRequest& request,
                                        const state::Workspace& workspace, const WiringPlan& plan) {
  std::vector<std::string> names;
  if (has_entry) names.emplace_back(gate_entry_name);
  for (const PlannedServer& server : plan.servers) {
    if (server.before.client == &client_of(agent)) names.push_back(server.before.name);
  }
  WiringChange change = settings_change(agent, "", workspace);
  if (const auto prepare = adapter_of(agent).wiring.prepare)
    prepare(change, names, request, workspace);
  return change.edits.empty() ? std::nullopt : std::optional(change);
}

void plan_agent(Agent agent, const WiringRequest& request, bool wants_entry,
                const state::Workspace& workspace, WiringPlan& plan) {
  const auto add = [&](std::optional<WiringChange> change) {
    if (!change || !fits_its_file(*change, request, plan)) return false;
    plan.agents.push_back(std::move(*change));
    return true;
  };
  const bool has_entry = wants_entry && plan_gate_entry(agent, request, workspace, plan);
  const HookWiring hook = adapter_of(agent).wiring.inspect_hook(agent, request.gate, workspace);
  if ((hook.fix && !add(hook.fix)) || hook.state == HookState::broken)
    plan.unwired.emplace(agent_names[agent]);
  if (hook.state == HookState::broken) add_once(plan.problems, hook.problem);
  if (hook.state == HookState::disabled)
    add_once(plan.notes, format("{}: {}", agent_names[agent], hook.problem));
  for (WiringChange& change : shell_changes(agent, request, workspace)) add(std::move(change));
  // It comes before host mode, which may move the keys that it counts.
  const auto prepared = preparation(agent, has_entry, request, workspace, plan);
  const bool is_prepared = add(prepared);
  if (!request.host || !has_entry || !plan.has_builtins) return;
  const auto off = turn_own_tools_off(agent, workspace);
  if (!off) add_once(plan.problems, off.error().message);
  if (!add(off.value_or(std::nullopt)) || !is_prepared) return;
  // Both may begin by making the same table.
  std::erase_if(plan.agents.back().edits,
                [&](const SettingsEdit& edit) { return edit.key == prepared->edits.front().key; });
}

void plan_wrapped_entries(const McpClient& client, const WiringRequest& request,
                          const state::Workspace& workspace, WiringPlan& plan) {
  const auto add = [&](WiringChange fix) {
    // Several clients read .mcp.json.
    const bool is_planned = std::ranges::any_of(plan.agents, [&](const WiringChange& change) {
      return change.file == fix.file && change.summary == fix.summary &&
             change.project == fix.project;
    });
    if (!is_planned && fits_its_file(fix, request, plan)) plan.agents.push_back(std::move(fix));
  };
  for (const ConfiguredServer& server : declared_servers(client, workspace).all) {
    // First, since it sets the whole of a list that the next may add to.
    if (auto moved = by_way_of_launcher(server, workspace); moved && !request.keeps(server.file))
      add(std::move(*moved));
    if (auto late = late_variables(server, workspace)) add(std::move(late->fix));
  }
}

}  // namespace

WiringPlan plan_wiring(const WiringRequest& request,
                       const std::vector<state::PolicySource>& sources,
                       const state::Workspace& workspace) {
  WiringPlan plan = ServerPlanner(request, sources, workspace).plan();
  if (!request.clients.empty()) {
    if (auto secrets = secrets_policy_change(workspace))
      plan.policies.push_back(std::move(*secrets));
    if (auto launcher = launcher_change(workspace)) plan.helpers.push_back(std::move(*launcher));
  }
  plan_agents(request, sources, workspace, plan);
  std::vector<std::string> ignored{std::string(state::local_policy_name)};
  for (const WiringChange& change : plan.agents) {
    if (is_within(change.file, workspace.project.root) && !change.project.empty() &&
        !path_exists(change.file))
      ignored.push_back(relative_path(change.file, workspace.project.root));
  }
  if (auto excluded = exclude_from_git(ignored, workspace.project))
    plan.helpers.push_back(std::move(*excluded));
  for (const McpClient* client : request.clients) {
    for (const std::string& limit : inspect_acp_agents(*client, request.gate, workspace).limits)
      plan.notes.push_back(format("{}: {}", client->name, limit));
    const auto agent = client->agent();
    if (!agent) continue;
    CarriedRules rules = carried_rules(*agent, workspace, request.host);
    std::ranges::move(rules.held, std::back_inserter(plan.carried));
    for (const std::string& lost : rules.lost)
      plan.notes.push_back(format("{}: {}", client->name, lost));
  }
  return plan;
}

void plan_agents(const WiringRequest& request, const std::vector<state::PolicySource>& sources,
                 const state::Workspace& workspace, WiringPlan& plan) {
  plan.agents.clear();
  const bool wants_entry =
      (request.host && plan.has_builtins) || std::ranges::any_of(sources, has_tools_to_serve);
  for (const McpClient* client : request.clients) {
    plan_wrapped_entries(*client, request, workspace, plan);
    if (const auto agent = client->agent())
      plan_agent(*agent, request, wants_entry, workspace, plan);
    for (WiringChange& change : inspect_acp_agents(*client, request.gate, workspace).fixes) {
      if (fits_its_file(change, request, plan)) plan.agents.push_back(std::move(change));
    }
  }
}

}  // namespace toolgate::agents

#include "agents/wiring/wiring_plan.h"

#include <algorithm>

#include "agents/adapter.h"
#include "agents/rules/carried.h"
#include "agents/wiring/acp_wiring.h"
#include "agents/wiring/plan_checks.h"
#include "agents/wiring/server_plan.h"
#include "agents/wiring/shell_wiring.h"
#include "agents/wiring/starter_policy.h"
#include "agents/wiring/tracked_files.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::agents {
namespace {

constexpr std::string_view gate_entry_name = "toolgate";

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
  WiringPlan plan = plan_servers(request, sources, workspace);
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

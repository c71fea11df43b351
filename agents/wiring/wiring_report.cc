#include "agents/wiring/wiring_report.h"

#include "agents/adapter.h"
#include "agents/rules/carried.h"
#include "agents/wiring/acp_wiring.h"
#include "agents/wiring/shell_wiring.h"
#include "agents/wiring/starter_policy.h"
#include "agents/wiring/tracked_files.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::agents {
namespace {

// Only the launcher is run to see, since a project's file may name anything.
bool starts_gate(const std::string& program, const state::Workspace& workspace) {
  if (program != workspace.folders.launcher()) return is_program_there(program);
  return output_of({{program, "--version"}, own_environment(), workspace.project.working_folder})
      .has_value();
}

void inspect_commands(Agent agent, const WiringRequest& request, const state::Workspace& workspace,
                      ClientWiring& wiring) {
  const std::string& launcher = request.gate.path;
  const std::string advice = init_advice(agent_names[agent], launcher, true);
  const auto lacks = [&](std::string_view what) {
    wiring.bypasses.push_back(format("{}; {}", what, advice));
  };
  if (!path_exists(launcher)) {
    lacks(format("its commands run outside the sandbox, since there is no {}", launcher));
  } else if (!starts_gate(launcher, workspace)) {
    wiring.hook = HookState::broken;
    lacks(format("every call is blocked, since {} finds no toolgate", launcher));
  } else if (!wiring.is_hosted && !is_kept_in_step(agent, workspace)) {
    const std::vector<WiringChange> changes = shell_changes(agent, request, workspace);
    if (!changes.empty()) lacks("init has yet to " + changes.back().summary);
  }
  if (secrets_policy_change(workspace)) lacks("secrets are open in projects with no policy");
  std::ranges::move(carried_rules(agent, workspace, false).lost,
                    std::back_inserter(wiring.bypasses));
}

void inspect_agent(Agent agent, const state::Workspace& workspace, ClientWiring& wiring) {
  const AgentWiring& own = adapter_of(agent).wiring;
  const WiringRequest request{.gate = GateProgram::find(workspace)};
  const HookWiring hook = own.inspect_hook(agent, request.gate, workspace);
  wiring.hook = hook.state;
  if (!hook.problem.empty()) wiring.bypasses.push_back(hook.problem);
  const auto left_on = turn_own_tools_off(agent, workspace);
  wiring.is_hosted = left_on && !*left_on;
  if (hook.state != HookState::missing) inspect_commands(agent, request, workspace, wiring);
  if (own.report) own.report(wiring, workspace);
}

std::string advice_to_change(const ConfiguredServer& server) {
  return init_advice(server.client->name, server.file, server.scope == ConfigScope::user);
}

std::string advice_to_wrap(const ConfiguredServer& server, const state::Workspace& workspace) {
  if (server.scope != ConfigScope::project) return advice_to_change(server);
  if (!is_within(server.file, workspace.project.root))
    return "that file is outside the project, so move the entry into it or into your own settings";
  const auto local = server.client->local_file(workspace);
  if (!local || !git_tracks(server.file)) return advice_to_change(server);
  // It gets a wrapped copy there.
  return init_advice(server.client->name, local->path, false);
}

ClientWiring inspect_client(const McpClient& client, const state::Workspace& workspace) {
  DeclaredServers declared = declared_servers(client, workspace);
  ClientWiring wiring{.client = &client, .servers = std::move(declared.in_use)};
  if (const auto agent = client.agent()) {
    inspect_agent(*agent, workspace, wiring);
  } else {
    wiring.limits.emplace_back("it has no hook, so its own tools are not checked");
  }
  AcpWiring agents = inspect_acp_agents(client, GateProgram::find(workspace), workspace);
  std::ranges::move(agents.limits, std::back_inserter(wiring.limits));
  for (const WiringChange& fix : agents.fixes) {
    wiring.bypasses.push_back(
        format("init has yet to {}; {}", fix.summary, init_advice(client.name, fix.file, true)));
  }
  for (std::string& problem : declared.problems) {
    if (std::ranges::count(wiring.bypasses, problem) == 0)
      wiring.bypasses.push_back(std::move(problem));
  }
  for (const ConfiguredServer& server : wiring.servers) {
    if (!server.is_gated()) {
      wiring.bypasses.push_back(
          format("the server \"{}\" is configured directly in {}, so it is {}; {}", server.name,
                 relative_path(server.file, workspace.project.root),
                 wiring.hook == HookState::installed ? "checked by the hook but not confined"
                                                     : "neither checked nor confined",
                 advice_to_wrap(server, workspace)));
    } else if (!starts_gate(server.command.front(), workspace)) {
      wiring.bypasses.push_back(
          format("the server \"{}\" cannot start, since {} leads to no toolgate", server.name,
                 server.command.front()));
    } else if (const auto late = late_variables(server, workspace)) {
      wiring.bypasses.push_back(format("the server \"{}\" does not get {} from its entry; {}",
                                       server.name, late->names, advice_to_change(server)));
    }
  }
  return wiring;
}

}  // namespace

std::string ClientWiring::json() const {
  const auto objects = mapped(servers, [](const ConfiguredServer& server) {
    return JsonObject()
        .string("name", server.name)
        .string("file", server.file)
        .boolean("gated", server.is_gated())
        .take();
  });
  return JsonObject()
      .string("name", client->name)
      .raw("hook", hook ? json_quote(hook_state_names[*hook]) : "null")
      .boolean("host", is_hosted)
      .raw("servers", json_array(objects))
      .raw("bypasses", json_string_array(bypasses))
      .raw("limits", json_string_array(limits))
      .take();
}

std::vector<ClientWiring> inspect_wiring(const state::Workspace& workspace) {
  return mapped(installed_clients(workspace),
                [&](const McpClient* client) { return inspect_client(*client, workspace); });
}

}  // namespace toolgate::agents

#include "agents/wiring/wiring_report.h"

#include "agents/wiring/host_mode.h"
#include "agents/wiring/late_variables.h"
#include "agents/wiring/tracked_files.h"
#include "base/os/files.h"
#include "base/os/process.h"

namespace toolgate {
namespace {

// The longest path in trustedFolders.json that holds the folder decides.
bool gemini_trusts_folder(const Workspace& workspace) {
  const std::string path = user_settings_path(Agent::gemini, workspace);
  if (settings_or_none(path).at({"security", "folderTrust", "enabled"}).boolean() == false ||
      environment_variable("GEMINI_CLI_TRUST_WORKSPACE") == "true") {
    return true;
  }
  const std::string moved = environment_variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
  const SettingsFile folders =
      settings_or_none(moved.empty() ? join_path(parent_path(path), "trustedFolders.json") : moved);
  std::size_t longest = 0;
  bool is_trusted = false;
  for (const auto& [folder, level] : folders.root().members()) {
    const std::string start = level.string() == "TRUST_PARENT" ? parent_path(folder) : folder;
    if (!is_within(workspace.project.working_folder, start) || folder.size() < longest) continue;
    longest = folder.size();
    is_trusted = level.string() != "DO_NOT_TRUST";
  }
  return is_trusted;
}

void inspect_agent(Agent agent, const Workspace& workspace, ClientWiring& wiring) {
  const HookWiring hook = inspect_hook(agent, {}, workspace);
  wiring.hook = hook.state;
  if (!hook.problem.empty()) wiring.bypasses.push_back(hook.problem);
  const auto left_on = turn_own_tools_off(agent, workspace);
  wiring.is_hosted = left_on && !*left_on;
  if (agent == Agent::opencode && wiring.is_hosted) {
    const std::string tools = opencode_tools_left_on(workspace);
    wiring.is_hosted = tools.empty();
    if (!tools.empty()) wiring.bypasses.push_back("its own tools are turned back on: " + tools);
  }
  if (agent == Agent::codex && !wiring.is_hosted) {
    wiring.limits.emplace_back("no hook sees its web search");
    if (settings_or_none(user_settings_path(agent, workspace))
            .at({"features", "unified_exec_tty"})
            .boolean() != false) {
      wiring.limits.emplace_back(
          "no hook sees what it types into a program that it started on a terminal; "
          "`features.unified_exec_tty = false` ends that");
    }
  }
  if (agent != Agent::codex && !wiring.is_hosted)
    wiring.limits.emplace_back("a search of a folder can show it what a denied file there holds");
  if (agent != Agent::gemini) return;
  wiring.limits.emplace_back("it runs no hook under --acp");
  if (!gemini_trusts_folder(workspace)) {
    wiring.bypasses.emplace_back(
        "it does not trust this folder, so here it starts no MCP server and may skip hooks; trust "
        "the folder in Gemini CLI");
  }
}

std::string advice_to_change(const ConfiguredServer& server) {
  return init_advice(mcp_client_names[server.client], server.file,
                     server.scope == ConfigScope::user);
}

std::string advice_to_wrap(const ConfiguredServer& server, const Workspace& workspace) {
  if (server.scope != ConfigScope::project) return advice_to_change(server);
  if (!is_within(server.file, workspace.project.root))
    return "that file is outside the project, so move the entry into it or into your own settings";
  if (server.client != McpClient::claude || !git_tracks(server.file))
    return advice_to_change(server);
  // It gets a wrapped copy there.
  return init_advice(mcp_client_names[server.client], claude_state_path(workspace), false);
}

ClientWiring inspect_client(McpClient client, const Workspace& workspace) {
  DeclaredServers declared = declared_servers(client, workspace);
  ClientWiring wiring{.client = client, .servers = std::move(declared.in_use)};
  if (const auto agent = agent_of(client)) {
    inspect_agent(*agent, workspace, wiring);
  } else {
    wiring.limits.emplace_back("it has no hook, so its own tools are not checked");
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
    } else if (!is_program_there(server.command.front())) {
      wiring.bypasses.push_back(format("the server \"{}\" cannot start, since {} is not there",
                                       server.name, server.command.front()));
    } else if (const auto late = late_variables(server, workspace)) {
      wiring.bypasses.push_back(format("the server \"{}\" does not get {} from its entry; {}",
                                       server.name, late->names, advice_to_change(server)));
    }
  }
  return wiring;
}

}  // namespace

std::string ClientWiring::json() const {
  std::vector<std::string> objects;
  objects.reserve(servers.size());
  for (const ConfiguredServer& server : servers) {
    objects.push_back(JsonObject()
                          .string("name", server.name)
                          .string("file", server.file)
                          .boolean("gated", server.is_gated())
                          .take());
  }
  return JsonObject()
      .string("name", mcp_client_names[client])
      .raw("hook", hook ? json_quote(hook_state_names[*hook]) : "null")
      .boolean("host", is_hosted)
      .raw("servers", json_array(objects))
      .raw("bypasses", json_string_array(bypasses))
      .raw("limits", json_string_array(limits))
      .take();
}

std::vector<ClientWiring> inspect_wiring(const Workspace& workspace) {
  std::vector<ClientWiring> all;
  for (const McpClient client : installed_clients(workspace))
    all.push_back(inspect_client(client, workspace));
  return all;
}

}  // namespace toolgate

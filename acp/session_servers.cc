#include "acp/session_servers.h"

#include "agents/wiring/server_wrapping.h"
#include "base/log.h"
#include "base/text.h"
#include "gate/confine/planner.h"

namespace toolgate::acp {
namespace {

constexpr agents::McpClient acp_editor{.name = "the editor"};

std::map<std::string, std::string> named_values(Json list) {
  std::map<std::string, std::string> values;
  for (const Json pair : list.elements()) values[pair["name"].text()] = pair["value"].text();
  return values;
}

agents::ConfiguredServer as_configured(Json server) {
  agents::ConfiguredServer configured{
      .name = server["name"].text(), .env = named_values(server["env"]), .client = &acp_editor};
  JsonObject headers;
  for (const auto& [name, value] : named_values(server["headers"])) headers.string(name, value);
  configured.entry = JsonObject().raw("headers", headers.take()).take();
  if (const auto program = server["command"].string()) {
    configured.command = agents::json_strings(server["args"]);
    configured.command.insert(configured.command.begin(), *program);
  } else {
    configured.url = server["url"].text();
  }
  return configured;
}

std::string as_listed(const agents::ConfiguredServer& server, std::int64_t version) {
  std::vector<std::string> variables;
  variables.reserve(server.env.size());
  for (const auto& [name, value] : server.env)
    variables.push_back(JsonObject().string("name", name).string("value", value).take());
  JsonObject listed;
  if (version > 1) listed.string("type", "stdio");
  listed.string("name", server.name).string("command", server.command.front());
  listed.raw("args", json_string_array({server.command.begin() + 1, server.command.end()}));
  return listed.raw("env", json_array(variables)).take();
}

}  // namespace

std::vector<std::string> own_command(std::string name, const state::Workspace& workspace) {
  const state::WorkspaceOptions& options = workspace.options;
  std::vector<std::string> words{gate::own_program(), std::move(name)};
  if (!options.policy.empty()) words.insert(words.end(), {"--policy", options.policy});
  if (!options.agent.empty()) words.insert(words.end(), {"--agent", options.agent});
  // Naming the root would drop the policy of a project around it.
  if (!workspace.project.root.empty() && workspace.project.enclosing.empty())
    words.insert(words.end(), {"--project", workspace.project.root});
  return words;
}

SessionServers wrap_session_servers(Json servers, std::int64_t version,
                                    const state::Workspace& workspace) {
  SessionServers wrapped;
  if (const auto agent = agent_names.find(workspace.options.agent)) {
    for (const auto& own : agents::declared_servers(agents::client_of(*agent), workspace).in_use) {
      if (own.is_gated()) wrapped.gated.insert(own.name);
    }
  }
  const std::vector<std::string> serve = own_command("serve", workspace);
  std::vector<std::string> listed;
  for (const Json server : servers.elements()) {
    const agents::ConfiguredServer given = as_configured(server);
    // Such a one lies in the editor itself.
    const bool is_elsewhere = given.command.empty() && given.url.empty();
    if (is_elsewhere || given.is_gated()) {
      listed.emplace_back(server.raw());
      wrapped.gated.erase(given.name);
      if (!is_elsewhere) wrapped.gated.insert(given.name);
      continue;
    }
    const agents::ServerNeeds needs = agents::needs_of(given, workspace);
    std::vector<std::string> flags = needs.flags();
    flags.insert(flags.end(), serve.begin() + 2, serve.end());
    const auto wrapping = agents::wrap_server(given, {serve.front()}, needs, flags);
    if (!wrapping) {
      log_line(format("the server \"{}\" is left out: {}", visible(given.name),
                      wrapping.error().message));
      continue;
    }
    listed.push_back(as_listed(wrapping->wrapped, version));
    wrapped.gated.insert(given.name);
  }
  wrapped.list = json_array(listed);
  return wrapped;
}

}  // namespace toolgate::acp

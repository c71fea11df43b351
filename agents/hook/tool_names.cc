#include "agents/hook/tool_names.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <utility>

#include "agents/adapter.h"
#include "agents/wiring/configured_servers.h"
#include "base/digest.h"
#include "base/text.h"
#include "ruleset/engine/agent_tools.h"

namespace toolgate::agents {
namespace {

constexpr std::string_view answer_tool = "StructuredOutput";
constexpr std::string_view resource_tools[] = {"ReadMcpResourceTool", "ReadMcpResourceDirTool",
                                               "read_mcp_resource"};

struct ServerTool {
  ConfiguredServer server;
  std::string tool;
};

// Agents turn most other characters of a name into underscores.
std::string flattened(std::string name) {
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

ConfiguredServer server_named(const std::vector<ConfiguredServer>& servers, std::string name) {
  const auto found = std::ranges::find(servers, name, &ConfiguredServer::name);
  return found == servers.end() ? ConfiguredServer{.name = std::move(name)} : *found;
}

// An agent may have a server of the same name from its command line. If it says where it found this
// one, only the entries there count.
Result<std::vector<ConfiguredServer>> servers_behind(Agent agent,
                                                     const std::optional<std::string>& source,
                                                     const state::Workspace& workspace) {
  DeclaredServers declared = declared_servers(client_of(agent), workspace);
  if (!declared.problems.empty()) return fail("{}", declared.problems.front());
  if (!source) return std::move(declared.in_use);
  const auto scope = Names<ConfigScope, 3>{{"user", "project", "local"}}.find(*source);
  std::erase_if(declared.all, [&](const ConfiguredServer& one) { return one.scope != scope; });
  std::ranges::reverse(declared.all);  // The nearest file first.
  return std::move(declared.all);
}

// Each way to read the name, as there may be servers called `a` and `a_b`.
std::vector<ServerTool> server_tools_of(const HookRequest& request, const HookDialect& dialect,
                                        std::vector<ConfiguredServer> servers) {
  if (!request.server.empty()) servers = {server_named(servers, request.server)};
  const std::string name = request.tool.substr(dialect.mcp_prefix.size());
  std::vector<ServerTool> found;
  for (const ConfiguredServer& server : servers) {
    const std::string start = flattened(format("{}{}", server.name, dialect.mcp_separator));
    if (flattened(name).starts_with(start)) found.push_back({server, name.substr(start.size())});
  }
  const std::size_t end = name.find(dialect.mcp_separator);
  if (!found.empty() || dialect.mcp_prefix.empty() || end == std::string::npos) return found;
  // A server from the command line or a plugin, or one whose name was shortened.
  return {{{.name = request.server.empty() ? name.substr(0, end) : request.server},
           name.substr(end + dialect.mcp_separator.size())}};
}

// What the server itself may call a tool whose name was flattened, as far as rules could tell.
std::set<std::string> unflattened(const std::string& tool, const Policy& policy,
                                  bool by_exceptions = false) {
  std::set<std::string> names;
  if (!by_exceptions) names = {replace_all(tool, "_", "-"), replace_all(tool, "_", ".")};
  const std::string flat = flattened(tool);
  for (const ListedRule& rule : policy.rules()) {
    if (rule.kind != EffectKind::tool || (by_exceptions && !rule.negated)) continue;
    const std::string_view last = split(rule.pattern, ':').back();
    const std::string start = unescape_segment(last.substr(0, last.find('*'))).value_or("");
    if (flat.starts_with(flattened(start))) names.insert(start + tool.substr(start.size()));
  }
  return names;
}

HookedCall call_to(const ConfiguredServer& server, Identity identity, Json arguments) {
  return {{.identity = std::move(identity),
           .arguments_text = std::string(arguments.raw()),
           .server = server.name},
          sha256({json_string_array(server.command), server.url})};
}

// Whether the gate in front of a server would refuse this tool by a rule.
bool is_denied_at_gate(const ConfiguredServer& server, const std::string& tool, Json arguments,
                       const Policy& policy) {
  // Under another name, or as the gate's own entry, its tools have other identities.
  const auto names_it = [&](const std::string& flag, const std::string& value) {
    return flag == "--name" && value == server.name;
  };
  if (std::ranges::adjacent_find(server.command, names_it) == server.command.end()) return false;
  const auto is_denied = [&](const std::string& name) {
    const Decision decision = policy.decide(Identity(Source::mcp, server.name, name), arguments);
    const JudgedEffect& use = decision.effects.front();
    return use.verdict == Verdict::deny && !use.cause.empty();
  };
  // An exception may be for the tool as the server spells it.
  return (is_denied(tool) || std::ranges::any_of(unflattened(tool, policy), is_denied)) &&
         std::ranges::all_of(unflattened(tool, policy, true), is_denied);
}

// Of all that the name may stand for, that for which the policy is strictest. A guessed spelling
// counts only where a rule asks about it or denies it.
std::optional<HookedCall> strictest_call(const std::vector<ServerTool>& readings, Json arguments,
                                         const Policy& policy) {
  std::optional<HookedCall> strictest;
  std::pair<Verdict, bool> rank;
  for (const auto& [server, tool] : readings) {
    if (server.is_gated() && !is_denied_at_gate(server, tool, arguments, policy)) continue;
    std::vector names{tool};
    std::ranges::copy(unflattened(tool, policy), std::back_inserter(names));
    for (const std::string& name : names) {
      const Identity identity(Source::mcp, server.name, name);
      const JudgedEffect use = policy.decide(identity, arguments).effects.front();
      const std::pair own{use.verdict, !use.cause.empty()};
      if ((name != tool && use.cause.empty()) || (strictest && own <= rank)) continue;
      strictest = call_to(server, identity, arguments);
      rank = own;
    }
  }
  return strictest;
}

}  // namespace

Result<std::optional<HookedCall>> identify_hooked_call(Agent agent, const HookRequest& request,
                                                       const state::Workspace& workspace,
                                                       const Policy& policy) {
  const HookDialect& dialect = adapter_of(agent).hook;
  const Identity own(Source::host,
                     std::string(request.tool == answer_tool ? "" : agent_names[agent]),
                     request.tool);
  HookedCall own_call{{.identity = own, .arguments_text = std::string(request.arguments.raw())}};
  if (dialect.judged_arguments)
    own_call.call.arguments_text = dialect.judged_arguments(request, workspace);

  if (!request.server_tool.empty()) {
    const ConfiguredServer server{.name = request.server, .command = request.server_command};
    if (server.is_gated() &&
        !is_denied_at_gate(server, request.server_tool, request.arguments, policy))
      return std::nullopt;
    return call_to(server, Identity(Source::mcp, server.name, request.server_tool),
                   request.arguments);
  }
  const bool reads_resource = std::ranges::count(resource_tools, request.tool) > 0;
  const bool may_be_served = request.tool.starts_with(dialect.mcp_prefix) &&
                             request.tool.contains(dialect.mcp_separator) &&
                             !is_known_agent_tool(own);
  if (!reads_resource && !may_be_served) return own_call;

  const bool omits_source = reads_resource && request.server_source == "";
  const auto servers =
      servers_behind(agent, omits_source ? std::nullopt : request.server_source, workspace);
  TOOLGATE_CHECK(servers);
  if (reads_resource) {
    const ConfiguredServer server = server_named(*servers, request.arguments["server"].text());
    if (server.is_gated()) return std::nullopt;
    return call_to(server, Identity(Source::host, "", "read_resource"), request.arguments);
  }
  const std::vector<ServerTool> readings = server_tools_of(request, dialect, *servers);
  if (readings.empty()) return own_call;
  return strictest_call(readings, request.arguments, policy);
}

}  // namespace toolgate::agents

#include "gate/agents/hook/tool_names.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <utility>

#include "base/digest.h"
#include "base/text.h"
#include "gate/agents/wiring/configured_servers.h"
#include "ruleset/agent_tools.h"

namespace toolgate {
namespace {

// How an agent names MCP tools.
struct Naming {
  std::string_view prefix;
  std::string_view separator;
};

// By Agent.
constexpr std::array<Naming, 4> namings{
    {{"mcp__", "__"}, {"mcp__", "__"}, {"mcp_", "_"}, {"", "_"}}};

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

// Each way to read the name, as there may be servers called `a` and `a_b`.
std::vector<ServerTool> server_tools_of(const HookRequest& request, const Naming& naming,
                                        std::vector<ConfiguredServer> servers) {
  if (!request.server.empty()) servers = {server_named(servers, request.server)};
  const std::string name = request.tool.substr(naming.prefix.size());
  std::vector<ServerTool> found;
  for (const ConfiguredServer& server : servers) {
    const std::string start = format("{}{}", flattened(server.name), naming.separator);
    if (flattened(name).starts_with(start)) found.push_back({server, name.substr(start.size())});
  }
  const std::size_t end = name.find(naming.separator);
  if (!found.empty() || naming.prefix.empty() || end == std::string::npos) return found;
  // A server from the command line or a plugin, or one whose name was shortened.
  return {{{.name = request.server.empty() ? name.substr(0, end) : request.server},
           name.substr(end + naming.separator.size())}};
}

// What the server itself may call a tool whose name was flattened, as far as rules could tell.
std::set<std::string> unflattened(const std::string& tool, const Policy& policy) {
  std::set<std::string> names{replace_all(tool, "_", "-"), replace_all(tool, "_", ".")};
  const std::string flat = flattened(tool);
  for (const ListedRule& rule : policy.rules()) {
    if (rule.kind != EffectKind::tool) continue;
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

// Of all that the name may stand for, that for which the policy is strictest. A guessed spelling
// counts only where a rule asks about it or denies it.
std::optional<HookedCall> strictest_call(const std::vector<ServerTool>& readings, Json arguments,
                                         const Policy& policy) {
  std::optional<HookedCall> strictest;
  std::pair<Verdict, bool> rank;
  for (const auto& [server, tool] : readings) {
    if (server.is_gated()) continue;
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
                                                       const Workspace& workspace,
                                                       const Policy& policy) {
  const Naming& naming = namings.at(std::to_underlying(agent));
  const Identity own(Source::host,
                     std::string(request.tool == answer_tool ? "" : agent_names[agent]),
                     request.tool);
  const HookedCall own_call{{.identity = own,
                             .arguments_text = std::string(request.arguments.raw()),
                             .folder = request.folder}};

  if (!request.server_tool.empty()) {
    const ConfiguredServer server{.name = request.server, .command = request.server_command};
    if (server.is_gated()) return std::nullopt;
    return call_to(server, Identity(Source::mcp, server.name, request.server_tool),
                   request.arguments);
  }
  const bool reads_resource = std::ranges::count(resource_tools, request.tool) > 0;
  const bool may_be_served = request.tool.starts_with(naming.prefix) &&
                             request.tool.contains(naming.separator) && !is_known_agent_tool(own);
  if (!reads_resource && !may_be_served) return own_call;

  const auto servers = configured_servers(agent, workspace);
  TOOLGATE_CHECK(servers);
  if (reads_resource) {
    const ConfiguredServer server =
        server_named(*servers, request.arguments["server"].string().value_or(""));
    if (server.is_gated()) return std::nullopt;
    return call_to(server, Identity(Source::host, "", "read_resource"), request.arguments);
  }
  const std::vector<ServerTool> readings = server_tools_of(request, naming, *servers);
  if (readings.empty()) return own_call;
  return strictest_call(readings, request.arguments, policy);
}

}  // namespace toolgate

// All that is particular to one agent, besides its facts. The rest of agents/ is written once.
#pragma once

#include <string_view>

#include "agents/hook/dialect.h"
#include "agents/rules/translation.h"
#include "agents/sandboxed/preset.h"
#include "agents/shell/dialect.h"
#include "agents/wiring/agent_wiring.h"
#include "agents/wiring/mcp_clients.h"

namespace toolgate::agents {

struct AcpDialect {
  std::string_view word;  // The argument by which it speaks ACP itself, if it can.
  // The MCP server that a tool call is for, if it says so apart from the title. May be null.
  std::string (*server_of)(Json tool_call) = nullptr;
  // For one that runs no hook there: makes it ask about its tools, and with `holds_commands` has
  // its shell bring each command to the gate.
  Result<> (*stand_in_for_hook)(Command& command, bool holds_commands,
                                const state::Workspace& workspace) = nullptr;
};

struct AgentAdapter {
  HookDialect hook;    // For `hook`.
  ShellDialect shell;  // For that and `shell`.
  McpClient client;    // These two for `init` and `doctor`.
  AgentWiring wiring;
  RuleDialect rules;   // For `import` and `export`.
  AgentPreset preset;  // For `run`.
  AcpDialect acp;
};

// What the adapter.cc, import.cc and export.cc in an agent's folder define.
#define TOOLGATE_DECLARE_ADAPTER(name)                         \
  AgentAdapter name##_adapter();                               \
  Result<> import_##name(std::string_view text, Draft& draft); \
  ExportedPolicy export_##name(Projection& projection);
TOOLGATE_EACH_AGENT(TOOLGATE_DECLARE_ADAPTER)

const AgentAdapter& adapter_of(Agent agent);

// The one that a command starts, be it through an interpreter, a package runner or an adapter.
std::optional<Agent> agent_among(const std::vector<std::string>& words);

}  // namespace toolgate::agents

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

struct AgentAdapter {
  HookDialect hook;    // For `hook`.
  ShellDialect shell;  // For that and `shell`.
  McpClient client;    // These two for `init` and `doctor`.
  AgentWiring wiring;
  RuleDialect rules;   // For `import` and `export`.
  AgentPreset preset;  // For `run`.
};

// What the adapter.cc, import.cc and export.cc in an agent's folder define.
#define TOOLGATE_DECLARE_ADAPTER(name)                         \
  AgentAdapter name##_adapter();                               \
  Result<> import_##name(std::string_view text, Draft& draft); \
  ExportedPolicy export_##name(Projection& projection);
TOOLGATE_EACH_AGENT(TOOLGATE_DECLARE_ADAPTER)

const AgentAdapter& adapter_of(Agent agent);

}  // namespace toolgate::agents

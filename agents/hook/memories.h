// Gives an agent's hook, its shell and all the gates that it has started one memory.
//
// The hook knows the session, and a wrapped server only the agent's process. So each call of the
// hook makes the process's name lead to its session's memory.
#pragma once

#include "agents/hook/dialect.h"
#include "agents/shell/agent_process.h"
#include "gate/flow/memory.h"

namespace toolgate::agents {

gate::MemoryName memory_named(std::string name);
gate::MemoryName memory_of_session(const std::string& agents_id);
// That of the process which started this one.
gate::MemoryName memory_of_own_agent();

// With no `process`, of the one that started this.
Task<Result<>> lead_to_session(const gate::Gate& gate, AgentProcess process,
                               const std::string& agents_id);

// Takes in a prompt or a result. `hold` is that of the agent's commands.
// `is_forgeable` if a sandbox may have sent it.
Task<Result<>> remember_event(gate::Gate& gate, gate::MemoryName name, Agent agent,
                              const HookRequest& request, Hold hold, bool is_forgeable);

}  // namespace toolgate::agents

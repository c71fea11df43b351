// What the gate does to the result of an agent's own tool, where the agent lets it be replaced.
#pragma once

#include "agents/hook/dialect.h"
#include "gate/gate.h"

namespace toolgate::agents {

// Leaves closed files out of a search, masks secrets and runs the after-hooks. Gives the text that
// the model is to get, or nothing if that is the one it has.
Task<Result<std::optional<std::string>>> reviewed_result(gate::Gate& gate, Agent agent,
                                                         HookRequest request);

// The hook's whole answer to the same.
Task<Result<std::string>> answer_result(gate::Gate& gate, Agent agent, HookRequest request);

}  // namespace toolgate::agents

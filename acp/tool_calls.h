// What an agent says about its tool calls, as calls that the gate can judge.
#pragma once

#include <optional>
#include <string>

#include "gate/call/call.h"

namespace toolgate::acp {

// An agent tells of a call piece by piece. Both are objects.
std::string with_update(const std::string& tool_call, Json update);

struct DescribedCall {
  gate::Call call;
  // It may do more than the agent says, so the policy can refuse it but cannot vouch for it.
  bool is_partial = false;
};

// Nothing for what is no use of a tool, such as a change of mode.
std::optional<DescribedCall> described_call(Json tool_call);

// `tool` is one of those that the engine knows for ACP.
gate::Call acp_call(std::string tool, std::string arguments);

// The line that the params of `terminal/create` ask for.
std::string terminal_line(Json params);

}  // namespace toolgate::acp

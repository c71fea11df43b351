// What `toolgate call`, `tools` and `hook` ask of a gate, be it their own or the one that launched
// their sandbox. A script can ask nothing else.
#pragma once

#include "gate/toolbox/toolbox.h"

namespace toolgate::gate {

inline constexpr std::string_view call_method = "toolgate/call";  // {"identity", "arguments"}
inline constexpr std::string_view tools_method = "toolgate/tools";
// {"agent", "input", "wait_ms"}, answered by {"output"}.
inline constexpr std::string_view hook_method = "toolgate/hook";

// One tool in the answer to `tools_method`. `name` is the one that the model sees.
std::string listed_tool(const Policy& policy, const Identity& tool, std::string_view name);

// A call's answer is its tool's result. A request that is wrong gets `invalid_params`.
Task<rpc::Reply> answer_direct_request(Toolbox& toolbox, const rpc::Request& request,
                                       Origin origin);

}  // namespace toolgate::gate

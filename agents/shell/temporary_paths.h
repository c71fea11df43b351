// An agent's own file tools run outside the sandbox, and must still find the /tmp of its commands.
#pragma once

#include <optional>
#include <string>

#include "gate/call/call.h"

namespace toolgate::agents {

// Whether each path that the call names is one in the session's own /tmp, and it names one.
bool is_all_in_temporary(const gate::Call& call, const Policy& policy);

// The arguments of such a call, with the places of those paths in `folder`, the host's.
Result<std::string> arguments_on_host(const gate::Call& call, const std::string& folder);

// The other way round, for any JSON.
std::string as_commands_see(std::string_view json, const std::string& folder);

}  // namespace toolgate::agents

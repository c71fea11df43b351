// `toolgate serve` in a sandbox, and what it says to the ServeDoor of the gate outside.
//
// It sends its words as a JSON list on one line. The door answers with a refusal, or with one byte
// that carries the three pipes of a `serve` outside, and later with that one's exit status.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/async/task.h"
#include "base/result.h"

namespace toolgate::gate {

// Set for a `serve` whose client is in a sandbox, to the name of the memory that it shares.
inline constexpr std::string_view relayed_variable = "TOOLGATE_RELAYED";

// It lies beside the ScriptDoor's.
std::string serve_socket_beside(const std::string& script_socket);

// Copies this process's standard streams to and from those pipes. Returns the exit status.
Task<Result<int>> relay_serve(std::vector<std::string> words);

}  // namespace toolgate::gate

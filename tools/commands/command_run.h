// Waits for a command of the tool host, and words its result for a model.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "gate/confine/command_sandbox.h"
#include "rpc/peer.h"

namespace toolgate::tools {

struct CommandWatch {
  Duration timeout;
  std::size_t kept_bytes = std::size_t{15} << 10U;  // At each end of its output.
  rpc::Progress progress;
  ExcusedTime waited;  // For a person.
};

struct CommandEnd {
  std::string output;
  std::string failure;  // Such as "exited with status 1". Empty if it succeeded.
  std::vector<gate::Obstacle> obstacles;
  std::vector<std::string> notes;
};

Task<CommandEnd> watch_command(gate::RunningCommand& command, CommandWatch watch);

// Whether the model can open more for the call itself.
enum class TakesNeeds : std::uint8_t { no, yes };
std::string result_of(const CommandEnd& end, TakesNeeds takes_needs);

}  // namespace toolgate::tools

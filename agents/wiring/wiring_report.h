// How each installed agent is wired to the gate, and what gets past it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agents/wiring/hook_wiring.h"

namespace toolgate {

struct ClientWiring {
  McpClient client = McpClient::claude;
  std::optional<HookState> hook;  // An editor has none.
  bool is_hosted = false;         // Its own file, shell and web tools are off.
  std::vector<ConfiguredServer> servers;
  std::vector<std::string> bypasses;  // Each with its fix.
  std::vector<std::string> limits;    // What no wiring changes.

  std::string json() const;
};

std::vector<ClientWiring> inspect_wiring(const Workspace& workspace);

}  // namespace toolgate

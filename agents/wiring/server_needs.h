// What a server is known to need from its sandbox, by its program and by what its entry names.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "agents/wiring/configured_servers.h"

namespace toolgate::agents {

struct ServerNeeds {
  std::set<std::string> read;
  std::set<std::string> write;
  std::set<std::string> hosts;
  std::set<std::string> variables;  // That it reads if they are set.
  bool is_container = false;        // Then it runs with no sandbox.
  std::string preset;  // If it maps all its tools, so that path and host rules can decide.
  std::int64_t start_seconds = 0;  // Its client's timeouts, if they are longer than the gate's.
  std::int64_t call_seconds = 0;

  bool operator==(const ServerNeeds&) const = default;

  // As `[servers.NAME]` in JSON, for the policy of `project` if that is given.
  std::string table(const std::string& project = "") const;

  // As options of `serve`, less the preset.
  std::vector<std::string> flags() const;
};

ServerNeeds needs_of(const ConfiguredServer& server, const state::Workspace& workspace);

// A clause, if wrapping it would let it out of the sandbox or into the user's files. Else empty.
std::string why_it_takes_trust(const ConfiguredServer& server, const state::Workspace& workspace);

}  // namespace toolgate::agents

// The servers that stand behind the gate in the agents' own settings.
#pragma once

#include <string>
#include <vector>

#include "agents/wiring/configured_servers.h"
#include "ruleset/settings.h"

namespace toolgate::cli {

// Their tools, each as `tools --json` has it. They come from the pins, since an entry in a clone's
// settings is not the gate's to start.
Result<std::vector<std::string>> wrapped_tools(const state::WorkspaceOptions& options);

// Of one with a URL, as its gate would have them.
Result<ServerSettings> remote_settings(const agents::ConfiguredServer& entry,
                                       const state::Workspace& workspace);

// Of those with a URL and this name, one of the user's own comes first.
std::optional<agents::ConfiguredServer> wrapped_remote_named(const std::string& name,
                                                             const state::Workspace& workspace);

}  // namespace toolgate::cli

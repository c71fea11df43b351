// toolgate serve --listen: the MCP proxy over HTTP.
#pragma once

#include "cli/commands.h"

namespace toolgate::cli {

Result<int> serve_over_http(const state::WorkspaceOptions& workspace, const ListenOptions& options);

}  // namespace toolgate::cli

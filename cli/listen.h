// toolgate serve --listen: the MCP proxy over HTTP.
#pragma once

#include "cli/commands.h"

namespace toolgate {

Result<int> serve_over_http(const WorkspaceOptions& workspace, const ListenOptions& options);

}  // namespace toolgate

// toolgate serve --listen: the MCP proxy over HTTP.
#pragma once

#include "cli/commands.h"

namespace toolgate::cli {

Result<int> serve_over_http(const CommonOptions& common, const ListenOptions& options);

}  // namespace toolgate::cli

// Puts the request of `call` or `tools` to a gate: a new one, or in a sandbox the one outside.
#pragma once

#include <functional>

#include "cli/commands.h"
#include "rpc/peer.h"

namespace toolgate::cli {

// `show` prints the result, and returns the exit status. It is told whether a server is down.
Result<int> run_direct_request(const CommonOptions& common, const rpc::Request& request,
                               const std::function<int(Json result, bool has_trouble)>& show);

}  // namespace toolgate::cli

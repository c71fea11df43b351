// A login from a terminal.
#pragma once

#include "ruleset/settings.h"
#include "state/stores.h"
#include "state/workspace/workspace.h"

namespace toolgate::cli {

enum class OpensBrowser : std::uint8_t { no, yes };

// Blocks.
Result<> log_in_from_terminal(const ServerSettings& server, const state::LoginStore& store,
                              const state::Workspace& workspace, OpensBrowser opens);

}  // namespace toolgate::cli

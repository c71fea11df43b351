// What a login to one of the policy's servers goes by, and where its tokens are kept.
#pragma once

#include "mcp/oauth/login_flow.h"
#include "ruleset/settings.h"
#include "state/stores.h"

namespace toolgate::gate {

Result<WebUrl> expanded_url(std::string_view text);
Result<mcp::LoginTarget> login_target(const ServerSettings& server);

// It takes the earlier login into account.
Task<Result<mcp::LoginPlan>> plan_login(const state::LoginStore& store, state::LoginName name,
                                        mcp::LoginTarget target);
// A whole login by a browser on this machine. `show` gets the page for the person to open.
Task<Result<>> log_in(const state::LoginStore& store, mcp::LoginTarget target,
                      std::function<void(const WebUrl&)> show);
// Nothing logs out. It takes the lock, or a refresh that is under way would bring the old one back.
Task<Result<>> replace_login(const state::LoginStore& store, state::LoginName name,
                             std::optional<std::string> login);

}  // namespace toolgate::gate

// Gives a remote server's requests the token that `toolgate login` stored, and keeps it fresh.
#pragma once

#include <memory>

#include "base/net/web_url.h"
#include "gate/gate.h"
#include "mcp/authorizer.h"
#include "ruleset/settings.h"

namespace toolgate::gate {

// `url` is the server's, expanded. The gate's secrets learn each token. `is_lacking` says whether
// the server has refused for want of a login, with no new token since.
std::unique_ptr<mcp::Authorizer> stored_login(Gate& gate, const ServerSettings& server,
                                              const WebUrl& url, std::shared_ptr<bool> is_lacking);

}  // namespace toolgate::gate

// Gives a remote server's requests the token that `toolgate login` stored, and keeps it fresh.
#pragma once

#include <memory>

#include "base/net/web_url.h"
#include "base/secrets.h"
#include "gate/policy/live_policy.h"
#include "mcp/authorizer.h"
#include "ruleset/settings.h"

namespace toolgate {

// `url` is the server's, expanded. `secrets` learns each token, and must outlive the result.
std::unique_ptr<mcp::Authorizer> stored_login(const LivePolicy& policy,
                                              const ServerSettings& server, const WebUrl& url,
                                              Secrets& secrets);

}  // namespace toolgate

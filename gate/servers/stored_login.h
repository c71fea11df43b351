// Gives a remote server's requests the token that `toolgate login` stored, and keeps it fresh.
#pragma once

#include <memory>

#include "base/net/web_url.h"
#include "gate/gate.h"
#include "mcp/authorizer.h"
#include "ruleset/settings.h"

namespace toolgate::gate {

// `url` is the server's, expanded. The gate's secrets learn each token.
std::unique_ptr<mcp::Authorizer> stored_login(Gate& gate, const ServerSettings& server,
                                              const WebUrl& url);

}  // namespace toolgate::gate

// The broker's two uses of TLS. It never opens a tool's own TLS.
#pragma once

#include <memory>
#include <string>

#include "base/net/connection.h"
#include "base/result.h"

namespace toolgate {

// The name in the client's TLS hello, whose bytes are left to be read. Empty if it has none, or
// does not speak TLS.
Task<Result<std::string>> peek_tls_name(Connection& client);

// Shakes hands as a client, and holds the certificate against the system's authorities and `host`.
Task<Result<std::unique_ptr<Connection>>> start_tls(Connection plain, std::string host);

}  // namespace toolgate

// The user's own proxy, from the variables that curl reads.
#pragma once

#include <optional>
#include <string>

#include "base/net/url.h"
#include "base/os/process.h"
#include "base/result.h"

namespace toolgate::inline base {

struct UpstreamProxy {
  Endpoint endpoint;
  std::string authorization;  // For Proxy-Authorization, or empty.
};

// Nothing for a host that is reached directly: one that `no_proxy` names, or loopback.
Result<std::optional<UpstreamProxy>> upstream_proxy_for(const Endpoint& host, bool is_plain_http,
                                                        const Environment& environment);

}  // namespace toolgate::inline base

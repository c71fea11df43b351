// Opens the connection that a route allows: to its addresses, or through the user's own proxy.
#pragma once

#include <optional>

#include "base/net/connection.h"
#include "base/net/upstream_proxy.h"
#include "sandbox/broker/admission.h"

namespace toolgate::sandbox {

struct Dialled {
  Connection connection;
  std::optional<UpstreamProxy> proxy;  // If it leads to a proxy that awaits a plain HTTP request.
};

enum class Traffic : std::uint8_t { plain_http, any };

// A failure is reported too.
Task<Result<Dialled>> dial(const Route& route, Traffic traffic, Admission& admission);

// Reports that the host cannot be reached, and returns the same text.
std::string report_unavailable(const Endpoint& host, std::string_view why, Admission& admission);

}  // namespace toolgate::sandbox

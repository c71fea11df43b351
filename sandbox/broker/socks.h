// The server's side of SOCKS5 (RFC 1928), for CONNECT with no authentication.
#pragma once

#include <cstdint>

#include "base/net/connection.h"
#include "base/net/url.h"
#include "base/result.h"

namespace toolgate::sandbox {

inline constexpr char socks_version = 5;

enum class SocksReply : std::uint8_t { succeeded = 0, not_allowed = 2, unsupported = 7 };

// Answers the greeting, and reads the request.
Task<Result<Endpoint>> read_socks_request(Connection& client);

Task<> answer_socks(Connection& client, SocksReply reply);

}  // namespace toolgate::sandbox

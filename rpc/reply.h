// The answer to a JSON-RPC request: a result or an error, as JSON text.
#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <string_view>

namespace toolgate::rpc {

enum class ErrorCode : std::int16_t {
  parse_error = -32700,
  invalid_request = -32600,
  method_not_found = -32601,
  invalid_params = -32602,
  internal_error = -32603,
  resource_not_found = -32002,
  header_mismatch = -32020,
  missing_capability = -32021,
  unsupported_version = -32022,
  url_elicitation_required = -32042,
  refused = 403,  // Outside the reserved range, as MCP asks of an application's own codes.
};

struct RpcError {
  std::string json;
  bool undelivered = false;  // The connection failed; the other side did not say this.
  bool never_ran = false;    // The server surely turned it away, as it had lost the session.

  std::string message() const;
  bool is(ErrorCode code) const;
  std::unexpected<RpcError> as(ErrorCode code) const;
};

using Reply = std::expected<std::string, RpcError>;

std::unexpected<RpcError> rpc_error(ErrorCode code, std::string_view message,
                                    std::string_view data = {});
std::unexpected<RpcError> delivery_error(std::string_view message);

}  // namespace toolgate::rpc

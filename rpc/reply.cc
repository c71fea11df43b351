#include "rpc/reply.h"

#include <utility>

#include "base/json.h"

namespace toolgate::rpc {

std::string RpcError::message() const {
  return Json::trusted(json)["message"].string().value_or(json);
}

bool RpcError::is(ErrorCode code) const {
  return Json::trusted(json)["code"].integer() == std::to_underlying(code);
}

std::unexpected<RpcError> RpcError::as(ErrorCode code) const {
  return std::unexpected(
      RpcError{Json::trusted(json).with("code", std::to_string(std::to_underlying(code)))});
}

std::unexpected<RpcError> rpc_error(ErrorCode code, std::string_view message,
                                    std::string_view data) {
  JsonObject error;
  error.integer("code", std::to_underlying(code)).string("message", message);
  if (!data.empty()) error.raw("data", data);
  return std::unexpected(RpcError{error.take()});
}

std::unexpected<RpcError> delivery_error(std::string_view message) {
  auto error = rpc_error(ErrorCode::internal_error, message);
  error.error().undelivered = true;
  return error;
}

}  // namespace toolgate::rpc

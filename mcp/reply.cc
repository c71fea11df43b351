#include "mcp/reply.h"

#include <utility>

#include "base/json.h"

namespace toolgate::mcp {
namespace {

JsonObject text_content(std::string_view text) {
  JsonObject result;
  result.raw("content",
             json_array({JsonObject().string("type", "text").string("text", text).take()}));
  return result;
}

}  // namespace

std::string RpcError::message() const {
  return Json::trusted(json)["message"].string().value_or(json);
}

std::unexpected<RpcError> rpc_error(ErrorCode code, std::string_view message) {
  return std::unexpected(RpcError{
      JsonObject().integer("code", std::to_underlying(code)).string("message", message).take()});
}

std::unexpected<RpcError> delivery_error(std::string_view message) {
  auto error = rpc_error(ErrorCode::internal_error, message);
  error.error().undelivered = true;
  return error;
}

std::string tool_text(std::string_view text) {
  return text_content(text).take();
}

std::string tool_error(std::string_view text) {
  return text_content(text).boolean("isError", true).take();
}

}  // namespace toolgate::mcp

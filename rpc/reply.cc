#include "rpc/reply.h"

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

std::string tool_text(std::string_view text) {
  return text_content(text).take();
}

std::string with_text(const std::string& result, std::string_view text) {
  const Json object = Json::trusted(result);
  std::vector<std::string> content;
  for (const Json item : object["content"].elements()) content.emplace_back(item.raw());
  content.push_back(JsonObject().string("type", "text").string("text", text).take());
  return object.is_object() ? object.with("content", json_array(content)) : result;
}

std::string tool_error(std::string_view text) {
  return text_content(text).boolean("isError", true).take();
}

}  // namespace toolgate::mcp

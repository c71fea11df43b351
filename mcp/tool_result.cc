#include "mcp/tool_result.h"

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

std::string tool_text(std::string_view text) {
  return text_content(text).take();
}

std::string tool_error(std::string_view text) {
  return text_content(text).boolean("isError", true).take();
}

std::string with_text(const std::string& result, std::string_view text) {
  const Json object = Json::trusted(result);
  std::vector<std::string> content;
  for (const Json item : object["content"].elements()) content.emplace_back(item.raw());
  content.push_back(JsonObject().string("type", "text").string("text", text).take());
  return object.is_object() ? object.with("content", json_array(content)) : result;
}

}  // namespace toolgate::mcp

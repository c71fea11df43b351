#include "mcp/mirrored_headers.h"

#include <algorithm>

#include "base/digest.h"
#include "base/net/web_url.h"
#include "base/text.h"
#include "mcp/eras.h"

namespace toolgate::mcp {
namespace {

constexpr std::string_view header_mark = "x-mcp-header";
constexpr std::string_view encoded_start = "=?base64?";
constexpr std::string_view encoded_end = "?=";

using Mirrored = std::vector<std::pair<std::string, Json>>;

bool looks_encoded(std::string_view text) {
  return text.size() >= encoded_start.size() + encoded_end.size() &&
         text.starts_with(encoded_start) && text.ends_with(encoded_end);
}

bool is_header_safe(std::string_view text) {
  return !text.starts_with(' ') && !text.ends_with(' ') &&
         std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

std::optional<std::string> decoded_header(const std::string& text) {
  if (!looks_encoded(text)) return is_header_safe(text) ? std::optional(text) : std::nullopt;
  return from_base64(
      text.substr(encoded_start.size(), text.size() - encoded_start.size() - encoded_end.size()));
}

bool hides_mark(Json value) {
  if (!value.raw().contains(header_mark)) return false;
  return value[header_mark].type() == Json::Type::string ||
         std::ranges::any_of(value.elements(), hides_mark) ||
         std::ranges::any_of(value.members(), hides_mark, &JsonMember::value);
}

Result<> add_marked(Json schema, const std::vector<std::string>& path, MirroredArguments& found) {
  const std::string name = schema[header_mark].text();
  const std::string type = schema["type"].text();
  if (!is_header_name(name))
    return fail("{} is no name for a header", visible(cut(schema[header_mark].raw(), 80)));
  if (path.empty() || (type != "string" && type != "integer" && type != "boolean"))
    return fail("the header {} is not for a string, an integer or a boolean", name);
  const std::string header = "Mcp-Param-" + name;
  const auto is_same = [&](const MirroredArgument& other) {
    return equal_ignoring_case(other.header, header);
  };
  if (std::ranges::any_of(found, is_same)) return fail("the header {} is named twice", name);
  found.push_back({header, path});
  return {};
}

Result<> find_marks(Json schema, std::vector<std::string>& path, MirroredArguments& found) {
  if (!schema.raw().contains(header_mark)) return {};
  for (const auto& [key, value] : schema.members()) {
    if (key == header_mark) {
      TOOLGATE_CHECK(add_marked(schema, path, found));
    } else if (key == "properties") {
      for (const auto& [name, property] : value.members()) {
        path.push_back(name);
        TOOLGATE_CHECK(find_marks(property, path, found));
        path.pop_back();
      }
    } else if (hides_mark(value)) {
      return fail("{} stands under {}", header_mark, visible(cut(key, 80)));
    }
  }
  return {};
}

Mirrored mirrored_values(std::string_view method, Json params, const MirroredArguments& arguments) {
  Mirrored values{{std::string(version_header), params["_meta"][meta::version]}};
  if (method == "tools/call" || method == "prompts/get")
    values.emplace_back("Mcp-Name", params["name"]);
  if (method == "resources/read") values.emplace_back("Mcp-Name", params["uri"]);
  if (is_task_method(method)) values.emplace_back("Mcp-Name", params["taskId"]);
  for (const auto& [header, path] : arguments) {
    Json value = params["arguments"];
    for (const std::string& key : path) value = value[key];
    values.emplace_back(header, value);
  }
  std::erase_if(values, [](const auto& entry) { return entry.second.type() <= Json::Type::null; });
  return values;
}

}  // namespace

Result<MirroredArguments> mirrored_arguments(Json tool) {
  MirroredArguments found;
  std::vector<std::string> path;
  if (tool.raw().contains(header_mark))
    TOOLGATE_CHECK(find_marks(tool["inputSchema"], path, found));
  return found;
}

void add_mirrored_headers(HttpHead& head, std::string_view method, Json params,
                          const MirroredArguments& arguments) {
  head.set("Mcp-Method", std::string(method));
  for (auto& [header, value] : mirrored_values(method, params, arguments)) {
    const std::string text = value.string().value_or(std::string(value.raw()));
    head.set(std::move(header), is_header_safe(text) && !looks_encoded(text)
                                    ? text
                                    : format("{}{}{}", encoded_start, base64(text), encoded_end));
  }
}

Result<> check_mirrored_headers(const HttpHead& head, std::string_view method, Json params,
                                const MirroredArguments& arguments) {
  if (head.find("Mcp-Method") != method)
    return fail("the header Mcp-Method must be the request's method");
  for (const auto& [header, value] : mirrored_values(method, params, arguments)) {
    const auto sent = head.find(header);
    if (!sent) return fail("the header {} is missing", header);
    const auto text = decoded_header(*sent);
    const bool is_same =
        text && (value.number() ? Json::parse(*text).value_or(Json()).number() == value.number()
                                : *text == value.string().value_or(std::string(value.raw())));
    if (!is_same) return fail("the header {} differs from the request's body", header);
  }
  return {};
}

}  // namespace toolgate::mcp

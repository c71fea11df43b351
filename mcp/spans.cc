#include "mcp/spans.h"

#include "base/text.h"
#include "mcp/eras.h"

namespace toolgate::mcp {
namespace {

constexpr std::size_t longest_span_text = 200;

std::string span_target(std::string_view method, Json params) {
  const bool has_one = method == "tools/call" || method == "prompts/get";
  return has_one ? cut(params["name"].text(), longest_span_text) : "";
}

std::string span_name(std::string_view method, Json params) {
  const std::string target = span_target(method, params);
  return cut(method, longest_span_text) + (target.empty() ? "" : " " + target);
}

}  // namespace

RequestSpan::RequestSpan(SpanKind kind, const std::string& method, std::string& params)
    : span_(span_name(method, Json::trusted(params)), kind,
            Json::trusted(params)["_meta"][traceparent_key].text()) {
  const Json given = Json::trusted(params);
  const bool calls_tool = method == "tools/call";
  set("mcp.method.name", cut(method, longest_span_text));
  set(calls_tool ? "gen_ai.tool.name" : "gen_ai.prompt.name", span_target(method, given));
  if (calls_tool) set("gen_ai.operation.name", "execute_tool");
  span_.set_error("cancelled");
  params = with_meta(given, traceparent_key, json_quote(span_.traceparent()));
}

void RequestSpan::end(const rpc::Reply& reply) {
  if (reply) {
    span_.set_error(Json::trusted(*reply)["isError"].boolean() == true ? "tool_error" : "");
    return;
  }
  const std::string code =
      std::to_string(Json::trusted(reply.error().json)["code"].integer().value_or(0));
  set("rpc.response.status_code", code);
  span_.set_error(code);
}

}  // namespace toolgate::mcp

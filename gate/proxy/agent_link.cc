#include "gate/proxy/agent_link.h"

namespace toolgate {
namespace {

// A bare `{}` means forms; only a client that names `url` alone has none.
bool shows_forms(const mcp::Hello& agent) {
  const Json modes = agent.capability("elicitation");
  return modes.is_object() && (modes["form"].is_object() || modes["url"].is_missing());
}

std::string elicitation_of(const Question& question) {
  JsonObject decision;
  decision.string("type", "string").string("title", "Decision");
  decision.raw("enum", json_string_array(question.choices));
  JsonObject schema;
  schema.string("type", "object")
      .raw("properties", JsonObject().raw("decision", decision.take()).take());
  schema.raw("required", json_string_array({"decision"}));
  return JsonObject().string("message", question.text).raw("requestedSchema", schema.take()).take();
}

}  // namespace

void AgentLink::open() {
  is_open_ = true;
  opened_.notify();
}

void AgentLink::notify(std::string_view method, std::string_view params) {
  if (is_open_) peer_.notify(method, params);
}

Task<mcp::Reply> AgentLink::request(std::string method, std::string params,
                                    mcp::Progress progress) {
  while (!is_open_) co_await opened_.changed();
  co_return co_await peer_.request(std::move(method), std::move(params), std::move(progress));
}

Task<std::optional<std::string>> AgentLink::ask(const Question& question) {
  if (!shows_forms(hello_)) co_return std::nullopt;
  const mcp::Reply reply = co_await request("elicitation/create", elicitation_of(question));
  if (!reply) co_return std::nullopt;
  const Json answer = Json::trusted(*reply);
  const auto action = answer["action"].string();
  if (action == "accept") co_return answer["content"]["decision"].string().value_or("");
  if (action == "decline") co_return std::string(deny_choice);
  co_return std::nullopt;
}

}  // namespace toolgate

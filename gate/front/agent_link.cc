#include "gate/front/agent_link.h"

namespace toolgate::gate {
namespace {

// A bare `{}` means forms; only a client that names `url` alone has none.
bool shows_forms(Json modes) {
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

void AgentLink::greeted(mcp::Hello hello) {
  hello_ = std::move(hello);
  is_open_ = hello_.is_stateless();
  opened_.notify();
}

void AgentLink::open() {
  is_open_ = true;
  opened_.notify();
}

Json AgentLink::capability(std::string_view name, const rpc::Caller* caller) const {
  return caller == nullptr ? hello_.capability(name) : Json::trusted(caller->capabilities())[name];
}

void AgentLink::notify(std::string_view method, std::string_view params) {
  stateless_.notify(method, Json::trusted(params));
  if (is_open_ && !hello_.is_stateless()) peer_.notify(method, params);
}

Task<rpc::Reply> AgentLink::relay(const std::string& server, const rpc::Request& request,
                                  std::string params) {
  std::string key = request.caller == nullptr ? "server" : request.id;
  if (key.starts_with(rpc::own_input_key)) key.insert(0, "server-");
  return send(server, {.method = request.method,
                       .params_text = std::move(params),
                       .progress = request.progress,
                       .id = std::move(key),
                       .caller = request.caller});
}

Task<rpc::Reply> AgentLink::send(std::string server, rpc::Request request) {
  if (request.caller != nullptr)
    co_return co_await request.caller->ask(request.id, request.method, request.params_text);
  while (!is_open_) co_await opened_.changed();
  if (hello_.is_stateless())
    co_return co_await stateless_.rounds().ask_anyone(server, request.id, request.method,
                                                      request.params_text);
  co_return co_await peer_.request(request.method, std::move(request.params_text),
                                   request.progress);
}

Task<std::optional<std::string>> AgentLink::ask(const Question& question) {
  if (!shows_forms(capability("elicitation", question.caller))) co_return std::nullopt;
  rpc::Request request{.method = "elicitation/create",
                       .params_text = elicitation_of(question),
                       .id = std::string(rpc::own_input_key),
                       .caller = question.caller};
  const rpc::Reply reply = co_await send("", std::move(request));
  if (!reply) co_return std::nullopt;
  const Json answer = Json::trusted(*reply);
  const auto action = answer["action"].string();
  if (action == "accept") co_return answer["content"]["decision"].text();
  if (action == "decline") co_return std::string(state::deny_choice);
  co_return std::nullopt;
}

Task<std::optional<bool>> AgentLink::show_link(std::string text, std::string url, std::string id,
                                               rpc::Caller* caller) {
  if (!capability("elicitation", caller)["url"].is_object()) co_return std::nullopt;
  JsonObject params;
  params.string("mode", "url").string("message", text).string("url", url);
  if (!hello_.is_stateless()) params.string("elicitationId", id);
  rpc::Request request{.method = "elicitation/create",
                       .params_text = params.take(),
                       .id = std::string(rpc::own_input_key),
                       .caller = caller};
  const rpc::Reply reply = co_await send("", std::move(request));
  const auto action = reply ? Json::trusted(*reply)["action"].string() : std::nullopt;
  if (action != "accept" && action != "decline") co_return std::nullopt;
  co_return action == "accept";
}

}  // namespace toolgate::gate

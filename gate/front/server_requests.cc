#include "gate/front/server_requests.h"

#include "base/text.h"

namespace toolgate::gate {
namespace {

// So that a server's question cannot pass for one of the gate's.
std::string labelled(const std::string& server, Json params) {
  const std::string message = params["message"].text();
  return params.with("message", json_quote(format("[server {}] {}", visible(server), message)));
}

// The rules see the request's params, with `server` among them.
Task<rpc::Reply> sample(const std::string& server, const rpc::Request& request, AgentLink& agent,
                        Toolbox& toolbox) {
  Call call{.identity = Identity(Source::host, "", "sampling"),
            .arguments_text = request.params().with("server", json_quote(server)),
            .server = server,
            .origin = FromRequest{request.caller}};
  const Tool model = toolbox.on_server([&](const Permit& permit) {
    JsonObject params;
    for (const auto& [key, value] : permit.call().arguments().members()) {
      if (key != "server") params.raw(key, value.raw());
    }
    return agent.relay(server, request, params.take());
  });
  Outcome outcome = co_await run_call(toolbox.session(), call, model);
  co_return as_reply(std::move(outcome));
}

}  // namespace

Task<rpc::Reply> relay_server_request(std::string server, const rpc::Request& request,
                                      AgentLink& agent, Toolbox& toolbox) {
  const std::string& method = request.method;
  const auto offers = [&](std::string_view name) {
    return agent.capability(name, request.caller).is_object();
  };
  if (method == "roots/list" && offers("roots")) {
    co_return co_await agent.relay(server, request, request.params_text);
  }
  if (method == "elicitation/create" && offers("elicitation")) {
    co_return co_await agent.relay(server, request, labelled(server, request.params()));
  }
  if (method == "sampling/createMessage" && offers("sampling")) {
    co_return co_await sample(server, request, agent, toolbox);
  }
  co_return rpc::rpc_error(rpc::ErrorCode::method_not_found,
                           format("the client does not offer {}", cut(method, 100)));
}

rpc::Reply as_reply(Outcome outcome) {
  if (outcome) return std::move(*outcome);
  return rpc::rpc_error(rpc::ErrorCode::refused, outcome.error().text);
}

}  // namespace toolgate::gate

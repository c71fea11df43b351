#include "gate/egress/clearing.h"

namespace toolgate::gate {

Call call_from_sandbox(std::string_view name, const std::string& server, JsonObject arguments) {
  if (!server.empty()) arguments.string("server", server);
  return {.identity = Identity(Source::host, "", std::string(name)),
          .arguments_text = arguments.take(),
          .server = server,
          .origin = FromSandbox()};
}

Task<Result<>> clear_call(Session& session, Call call) {
  const std::string wanted = canonical_json(call.arguments());
  const Tool going_on{[&](const Permit& permit) {
    // The program believes that it gets what it asked for.
    const bool is_same = canonical_json(permit.call().arguments()) == wanted;
    return ready<rpc::Reply>(is_same ? rpc::Reply("{}")
                                     : rpc::delivery_error("a hook cannot rewrite a connection"));
  }};
  const Outcome outcome = co_await run_call(session, call, going_on);
  if (outcome && *outcome) co_return Result<>();
  co_return fail("{}", outcome ? outcome->error().message() : outcome.error().text);
}

}  // namespace toolgate::gate

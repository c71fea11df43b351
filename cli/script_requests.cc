#include "cli/script_requests.h"

#include "agents/hook/answer.h"
#include "gate/front/direct_calls.h"
#include "tools/tool_host.h"

namespace toolgate::cli {

namespace {

Task<rpc::Reply> answer_relayed_hook(gate::Session& session, Json params) {
  const auto agent = agent_names.find(params["agent"].string().value_or(""));
  if (!agent) co_return rpc::rpc_error(rpc::ErrorCode::invalid_params, "there is no such agent");
  const auto request = agents::read_hook_request(*agent, params["input"]);
  if (!request) co_return rpc::rpc_error(rpc::ErrorCode::invalid_params, request.error().message);
  const agents::HookCircumstances circumstances{
      *agent,
      agents::AgentPrompts::must_not_be_used,
      Duration(params["wait_ms"].integer().value_or(0)),
      session.info.id,
      session.hold(),
      std::bind_front(&gate::Session::announce, &session)};
  auto answer = co_await agents::answer_hook(session.gate, circumstances, *request);
  if (!answer) co_return rpc::delivery_error(answer.error().message);
  co_return JsonObject()
      .string("output", agents::hook_answer_text(*agent, *request, std::move(*answer)))
      .take();
}

}  // namespace

std::unique_ptr<gate::HostedTools> make_tool_host(gate::Toolbox& toolbox) {
  return std::make_unique<tools::ToolHost>(toolbox.session(), toolbox.planner(),
                                           std::bind_front(answer_script, std::ref(toolbox)));
}

Task<rpc::Reply> answer_script(gate::Toolbox& toolbox, const rpc::Request& request) {
  toolbox.gate().follow();
  if (request.method == gate::hook_method)
    return answer_relayed_hook(toolbox.session(), request.params());
  return gate::answer_direct_request(toolbox, request, gate::FromScript());
}

}  // namespace toolgate::cli

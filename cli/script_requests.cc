#include "cli/script_requests.h"

#include "agents/hook/answer.h"
#include "gate/front/direct_calls.h"
#include "tools/tool_host.h"

namespace toolgate {

namespace {

Task<mcp::Reply> answer_relayed_hook(Session& session, Json params) {
  const auto agent = agent_names.find(params["agent"].string().value_or(""));
  if (!agent) co_return mcp::rpc_error(mcp::ErrorCode::invalid_params, "there is no such agent");
  const auto request = read_hook_request(*agent, params["input"]);
  if (!request) co_return mcp::rpc_error(mcp::ErrorCode::invalid_params, request.error().message);
  const HookCircumstances circumstances{*agent, AgentPrompts::must_not_be_used,
                                        Duration(params["wait_ms"].integer().value_or(0)),
                                        session.info.id};
  auto answer = co_await answer_hook(session.gate, circumstances, *request);
  if (!answer) co_return mcp::delivery_error(answer.error().message);
  co_return JsonObject()
      .string("output", hook_answer_text(*agent, *request, std::move(*answer)))
      .take();
}

}  // namespace

std::unique_ptr<HostedTools> make_tool_host(Toolbox& toolbox) {
  return std::make_unique<ToolHost>(toolbox.session(), toolbox.planner(),
                                    std::bind_front(answer_script, std::ref(toolbox)));
}

Task<mcp::Reply> answer_script(Toolbox& toolbox, const mcp::Request& request) {
  toolbox.gate().follow();
  if (request.method == hook_method)
    return answer_relayed_hook(toolbox.session(), request.params());
  return answer_direct_request(toolbox, request, FromScript());
}

}  // namespace toolgate

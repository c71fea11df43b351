#include "agents/hook/script_requests.h"

#include "agents/hook/answer.h"
#include "agents/hook/memories.h"
#include "agents/hook/result.h"
#include "gate/front/direct_calls.h"
#include "tools/tool_host.h"

namespace toolgate::agents {

namespace {

// What the agent changes from now on is a step of that name.
Future<bool> begin_step(gate::Session& session, std::optional<state::StepLabel> label) {
  const gate::LastingRecorder* lasting = session.steps.lasting("");
  if (lasting == nullptr) return gate::cut_step(nullptr);
  lasting->recorder->relabel(std::move(label).value_or(lasting->between_calls));
  return gate::cut_step(lasting->recorder);
}

Task<rpc::Reply> answer_relayed_hook(gate::Session& session, Json params) {
  const auto agent = agent_names.find(params["agent"].text());
  if (!agent) co_return rpc::rpc_error(rpc::ErrorCode::invalid_params, "there is no such agent");
  const auto request = read_hook_request(*agent, params["input"]);
  if (!request) co_return rpc::rpc_error(rpc::ErrorCode::invalid_params, request.error().message);
  const auto output = [](const std::string& text) {
    return JsonObject().string("output", text).take();
  };
  const gate::MemoryName memory = memory_named(session.memory.share());
  if (request->event != HookEvent::call) {
    const Result<> taken =
        co_await remember_event(session.gate, memory, *agent, *request, session.hold(), true);
    if (!taken) co_return rpc::delivery_error(taken.error().message);
    if (request->event != HookEvent::prompt) co_await begin_step(session, std::nullopt);
    if (request->event != HookEvent::result) co_return output("");
    const auto text = co_await answer_result(session.gate, *agent, *request);
    co_return text ? rpc::Reply(output(*text)) : rpc::delivery_error(text.error().message);
  }
  const HookCircumstances circumstances{*agent,
                                        AgentPrompts::must_not_be_used,
                                        Duration(params["wait_ms"].integer().value_or(0)),
                                        session.info.id,
                                        memory,
                                        session.hold()};
  auto outcome = co_await answer_hook(session.gate, circumstances, *request);
  if (!outcome) co_return rpc::delivery_error(outcome.error().message);
  if (outcome->answer.kind == HookAnswer::Kind::allow &&
      std::ranges::count(outcome->cleared, Verdict::ask, &JudgedEffect::verdict) > 0)
    session.announce(outcome->cleared);
  if (outcome->answer.kind != HookAnswer::Kind::deny) {
    const gate::Call call{Identity(Source::host, std::string(agent_names[*agent]), request->tool),
                          std::string(request->arguments.raw())};
    const Decision decision{.effects = outcome->cleared};
    const std::string summary = gate::step_summary(call, decision, session.info.project);
    co_await begin_step(session, session.steps.label(call.identity.text(), summary));
  }
  co_return output(hook_answer_text(*agent, *request, std::move(outcome->answer)));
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

}  // namespace toolgate::agents

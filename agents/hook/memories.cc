#include "agents/hook/memories.h"

#include <unistd.h>

#include "agents/hook/tool_names.h"
#include "base/async/workers.h"
#include "base/digest.h"

namespace toolgate::agents {
namespace {

constexpr std::string_view session_memory = "session-";

std::string name_of_process(const AgentProcess& process) {
  return format("process-{}-{}", process.id, process.start);
}

// An agent sends these as prompts too: a subagent's task, and the end of a background task.
bool is_from_person(const HookRequest& request) {
  const std::string text = request.input["prompt"].text();
  return request.input["agent_id"].is_missing() && !text.contains("<task-notification>") &&
         !text.contains("<subagent_notification>");
}

}  // namespace

gate::MemoryName memory_named(std::string name) {
  const bool is_lasting = name.starts_with(session_memory);
  return {std::move(name), is_lasting};
}

gate::MemoryName memory_of_session(const std::string& agents_id) {
  if (agents_id.empty())
    return memory_named(format("{}{}", session_memory, memory_of_own_agent().text));
  return memory_named(format("{}{}", session_memory, sha256({agents_id}).substr(0, 32)));
}

gate::MemoryName memory_of_own_agent() {
  const auto process = AgentProcess::above(getpid());
  return {process ? name_of_process(*process) : ""};
}

Task<Result<>> lead_to_session(const gate::Gate& gate, AgentProcess process,
                               const std::string& agents_id) {
  auto leading = [&store = gate.stores().memories, process, memory = memory_of_session(agents_id)] {
    const std::string name =
        process.id != 0 ? name_of_process(process) : memory_of_own_agent().text;
    return name.empty() ? Result<>() : store.lead(name, memory.text);
  };
  co_return co_await off_loop(Chore::files, std::move(leading));
}

Task<Result<>> remember_event(gate::Gate& gate, gate::MemoryName name, Agent agent,
                              const HookRequest& request, Hold hold, bool is_forgeable) {
  const std::shared_ptr<const Policy>& policy = gate.policy();
  if (policy->settings().flow.check == FlowCheck::off) co_return Result<>();
  gate::Memory memory(gate, std::move(name));
  if (request.event == HookEvent::prompt) {
    // A tool's word does not clear what the model has already repeated.
    state::Author author = is_forgeable ? state::Author::trusted_tool : state::Author::person;
    if (!is_from_person(request)) author = state::Author::model;
    co_return co_await memory.take_text(author, "", std::string(request.input["prompt"].raw()));
  }
  auto identified = identify_hooked_call(agent, request, gate.workspace(), *policy);
  if (!identified) co_return std::unexpected(identified.error());
  std::optional<HookedCall>& hooked = *identified;
  if (!hooked) co_return Result<>();  // The gate in front of its server has done it.
  gate::Call& call = hooked->call;
  call.origin = gate::FromAgentHook();
  const Standpoint standpoint{.folder = request.folder, .hold = hold};
  auto judging = [policy, standpoint, kept = gate::Call{call.identity, call.arguments_text}] {
    return policy->decide_from(standpoint, kept.identity, kept.arguments());
  };
  auto quick = policy->decide_at_once(standpoint, call.identity, call.arguments());
  if (!quick) quick = co_await off_loop(Chore::files, std::move(judging));
  const Decision decision = std::move(quick).value_or(Decision());
  const gate::Refusable<> taken =
      co_await memory.take_result(call, decision, std::string(request.result.raw()));
  co_return taken ? Result<>() : fail("{}", taken.error().text);
}

}  // namespace toolgate::agents

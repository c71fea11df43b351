#include "cli/hook.h"

#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "agents/adapter.h"
#include "agents/hook/answer.h"
#include "base/os/files.h"
#include "base/os/process.h"
#include "cli/output.h"
#include "gate/confine/script_door.h"
#include "gate/front/direct_calls.h"
#include "rpc/message.h"
#include "ruleset/syntax/duration.h"
#include "state/audit/syncing.h"

namespace toolgate::cli {
namespace {

// The one status that blocks a call in every agent, given a reason on standard error.
constexpr int blocking_status = 2;

extern "C" void block_at_once(int signal) {
  const std::string_view reason =
      signal == SIGALRM ? "toolgate: the call is blocked: the hook's deadline passed\n"
                        : "toolgate: the call is blocked: a signal ended the hook\n";
  std::ignore = write(STDERR_FILENO, std::to_address(reason.begin()), reason.size());
  _exit(blocking_status);
}

// An agent runs the call if its hook dies or is late.
void block_on_signals_and_at(Duration deadline) {
  for (const int number : {SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU, SIGABRT, SIGBUS,
                           SIGFPE, SIGILL, SIGSEGV})
    std::ignore = std::signal(number, block_at_once);
  const itimerval timer{.it_value = {deadline.count() / 1000, deadline.count() % 1000 * 1000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

// Leaves time to record the refusal and to say how to approve.
Duration longest_wait_within(Duration deadline) {
  return deadline - std::min<Duration>(deadline / 2, std::chrono::seconds(2));
}

bool has_project_file(const state::LivePolicy& policy) {
  return std::ranges::any_of(policy.sources(), [](const state::PolicySource& source) {
    return source.location().kind == LayerKind::project && source.is_there();
  });
}

// The model chooses the folder of a call, so the policy is that of where the agent was started.
// Only if that has no project file does the call's own count.
Result<std::unique_ptr<state::LivePolicy>> load_agents_policy(state::WorkspaceOptions options,
                                                              Agent agent,
                                                              const std::string& call_folder) {
  if (options.agent.empty()) options.agent = agent_names[agent];
  if (const std::string_view variable = agents::adapter_of(agent).hook.project_variable;
      !variable.empty())
    options.folder = environment_variable(variable);
  auto policy = state::LivePolicy::load(options);
  if (!policy || has_project_file(**policy) || !is_folder(call_folder) ||
      call_folder == (*policy)->workspace().project.working_folder)
    return policy;
  options.folder = call_folder;
  auto of_call = state::LivePolicy::load(std::move(options));
  return !of_call || has_project_file(**of_call) ? std::move(of_call) : std::move(policy);
}

Result<std::string> answer_from_outer_gate(Agent agent, Json input, Duration longest_wait) {
  const rpc::Reply reply = run_to_end(gate::ask_outer_gate(
      std::string(gate::hook_method), JsonObject()
                                          .string("agent", agent_names[agent])
                                          .raw("input", input.raw())
                                          .integer("wait_ms", longest_wait.count())
                                          .take()));
  if (!reply) return fail("{}", reply.error().message());
  const auto output = Json::trusted(*reply)["output"].string();
  if (!output) return fail("the gate that launched this sandbox gave no answer");
  return *output;
}

Result<std::string> hook_output(state::WorkspaceOptions options, Agent agent,
                                Duration longest_wait) {
  const std::string text = read_to_end(STDIN_FILENO, rpc::max_message_bytes);
  if (text.size() > rpc::max_message_bytes)
    return fail("the hook's input is past the limit of {} MiB", rpc::max_message_bytes >> 20U);
  const auto input = Json::parse(text);
  if (!input) return fail("the hook's input is not valid JSON: {}", input.error().message);
  const auto request = agents::read_hook_request(agent, *input);
  if (!request) return fail("in the hook's input: {}", request.error().message);
  if (gate::has_outer_gate()) return answer_from_outer_gate(agent, *input, longest_wait);

  auto policy = load_agents_policy(std::move(options), agent, request->folder);
  TOOLGATE_CHECK(policy);
  for (const std::string& notice : (*policy)->notices()) warn(notice);
  gate::Gate gate(std::move(*policy));
  const agents::HookDialect& dialect = agents::adapter_of(agent).hook;
  const bool is_interactive = dialect.prompts_reach_a_person && dialect.prompts_reach_a_person();
  const agents::HookCircumstances circumstances{agent,
                                                is_interactive
                                                    ? agents::AgentPrompts::reach_a_person
                                                    : agents::AgentPrompts::may_reach_nobody,
                                                longest_wait};
  auto answer = run_to_end(agents::answer_hook(gate, circumstances, *request));
  TOOLGATE_CHECK(answer);
  return agents::hook_answer_text(agent, *request, std::move(*answer));
}

}  // namespace

Result<int> hook_command(CommonOptions common, Agent agent, const std::string& deadline) {
  const auto limit = parse_duration(deadline);
  if (!limit) return fail("--deadline: {}", limit.error().message);
  block_on_signals_and_at(*limit);
  const auto output = hook_output(std::move(common.workspace), agent, longest_wait_within(*limit));
  state::sync_after_exit();
  if (!output) return fail("the call is blocked: {}", output.error().message);
  if (!output->empty() && !write_all(STDOUT_FILENO, *output + '\n'))
    return fail_errno("the call is blocked: cannot write the answer");
  return 0;
}

}  // namespace toolgate::cli

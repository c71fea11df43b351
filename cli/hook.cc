#include "cli/hook.h"

#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "agents/shell/agent_gate.h"
#include "agents/shell/resident_link.h"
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

// The error is why there is none, as a clause.
Result<Fd> resident_for_hook(const state::WorkspaceOptions& options, Agent agent) {
  const auto folders = state::find_user_folders();
  if (!folders || !path_exists(folders->launcher()))
    return fail(
        "it was wired by hand or by an earlier version; `toolgate init` brings that up to date");
  if (!options.project.empty() || !options.agent.empty())
    return fail("its hook has --project or --agent, which its shell cannot have");
  const auto terms = agents::ResidentTerms::of_caller(agent, options.policy, *folders);
  TOOLGATE_CHECK(terms);
  return agents::reach_resident(*terms);
}

Result<std::string> hook_output(state::WorkspaceOptions options, Agent agent,
                                Duration longest_wait) {
  agents::Errand errand{
      .command = {.environment = own_environment(), .cwd = real_path(".").value_or("")}};
  errand.command.words = {read_to_end(STDIN_FILENO, rpc::max_message_bytes),
                          std::to_string(longest_wait.count())};
  const std::string& text = errand.command.words.front();
  if (text.size() > rpc::max_message_bytes)
    return fail("the hook's input is past the limit of {} MiB", rpc::max_message_bytes >> 20U);
  const auto input = Json::parse(text);
  if (!input) return fail("the hook's input is not valid JSON: {}", input.error().message);
  if (gate::has_outer_gate()) return answer_from_outer_gate(agent, *input, longest_wait);

  const auto resident = resident_for_hook(options, agent);
  agents::Report report;
  if (resident) {
    report = agents::send_errand(*resident, errand);
  } else {
    agents::AgentGate gate(agent, std::move(options), {}, resident.error().message);
    report = run_to_end(gate.answer(errand.command));
  }
  if (!report.warnings.empty()) warn(report.warnings);
  if (report.kind != agents::Report::Kind::answered) return fail("{}", report.text);
  return std::move(report.text);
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

// toolgate acp: stands between an editor on standard input and output, and the agent that it
// starts.
#include <unistd.h>

#include <csignal>

#include "acp/proxy.h"
#include "agents/adapter.h"
#include "base/os/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "rpc/stdio_transport.h"
#include "sandbox/process.h"

namespace toolgate::cli {
namespace {

constexpr Duration parting_patience = std::chrono::seconds(3);

// The agent, with the ends of its pipes that are the gate's.
Result<sandbox::Child> start_agent(Command command) {
  auto input = make_pipe();
  TOOLGATE_CHECK(input);
  auto output = make_pipe();
  TOOLGATE_CHECK(output);
  auto process =
      sandbox::Process::start({.command = std::move(command),
                               .streams = {input->read.get(), output->write.get(), STDERR_FILENO}});
  TOOLGATE_CHECK(process);
  return sandbox::Child{std::move(*process), std::move(input->write), std::move(output->read)};
}

Result<acp::AgentTraits> prepare_agent(Command& command, std::optional<Agent> agent,
                                       const state::LivePolicy& policy) {
  const auto stand_in = agent ? agents::adapter_of(*agent).acp.stand_in_for_hook : nullptr;
  const state::Workspace& workspace = policy.workspace();
  acp::AgentTraits traits{agent};
  if (agent && stand_in == nullptr) {
    const auto inspect = agents::adapter_of(*agent).wiring.inspect_hook;
    traits.has_hook = inspect(*agent, agents::GateProgram::find(workspace), workspace).state ==
                      agents::HookState::installed;
  }
  if (stand_in == nullptr) return traits;
  traits.has_gates_shell = gate::Planner(workspace).can_hold_commands(*policy.loaded()) &&
                           !workspace.project.root.empty();
  TOOLGATE_CHECK(stand_in(command, traits.has_gates_shell, workspace));
  return traits;
}

Task<> until_editor_leaves(acp::Proxy& proxy, rpc::StdioTransport& agent) {
  co_await proxy.follow_editor();
  co_await within(parting_patience, agent.backlog_below(1));
  agent.close_output();
  co_await sleep_for(parting_patience);
}

Task<int> relay_acp(acp::Proxy& proxy, rpc::StdioTransport& agent, sandbox::Process& process) {
  const auto has_ended = co_await unless(proxy.follow_agent(), until_editor_leaves(proxy, agent));
  if (!has_ended) process.signal_group(SIGTERM);
  const auto status = co_await within(parting_patience, process.wait());
  if (!has_ended || !status) co_return 0;
  co_return status->signal != 0 ? 128 + status->signal : status->code;
}

Task<> flush_to_editor(rpc::StdioTransport& editor) {
  co_await within(parting_patience, editor.backlog_below(1));
}

}  // namespace

Result<int> acp_command(const CommonOptions& common, std::vector<std::string> agent) {
  if (agent.empty()) return fail("an agent must follow --, as in: toolgate acp -- opencode acp");
  state::WorkspaceOptions options = common.workspace;
  std::optional<Agent> known = agent_names.find(options.agent);
  if (!known) known = agents::agent_among(agent);
  if (known && options.agent.empty()) options.agent = agent_names[*known];
  const auto policy = load_policy(options);
  TOOLGATE_CHECK(policy);
  options = (*policy)->workspace().options;

  Command command{std::move(agent), own_environment(), real_path(".").value_or("/")};
  if (!find_program(command)) return fail("there is no program {}", visible(command.words.front()));
  const auto traits = prepare_agent(command, known, **policy);
  TOOLGATE_CHECK(traits);
  auto child = start_agent(std::move(command));
  TOOLGATE_CHECK(child);
  rpc::StdioTransport editor(Fd::duplicate(STDIN_FILENO), Fd::duplicate(STDOUT_FILENO));
  rpc::StdioTransport to_agent(std::move(child->output), std::move(child->input));
  editor.keep_pace_with(to_agent);
  to_agent.keep_pace_with(editor);
  acp::Proxy proxy(editor, to_agent, std::move(options), *traits);
  return run_until_signal(relay_acp(proxy, to_agent, *child->process), flush_to_editor(editor));
}

}  // namespace toolgate::cli

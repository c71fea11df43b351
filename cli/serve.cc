// toolgate serve: the MCP proxy on standard input and output.
#include <unistd.h>

#include "agents/hook/memories.h"
#include "agents/hook/script_requests.h"
#include "agents/wiring/mcp_clients.h"
#include "base/os/files.h"
#include "base/scope_exit.h"
#include "base/telemetry/traces.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/listen.h"
#include "gate/confine/script_door.h"
#include "gate/confine/serve_relay.h"
#include "gate/confine/session_folder.h"
#include "gate/front/agent_session.h"
#include "rpc/stdio_transport.h"
#include "state/prompts/board_files.h"

namespace toolgate::cli {
namespace {

void clear_up_after_killed_gates(const state::WorkspaceOptions& options) {
  const auto workspace = state::open_workspace(options);
  if (!workspace) return;
  state::BoardFolder(workspace->folders.state).sweep();
  gate::SessionFolder::remove_abandoned_in_state(workspace->folders.state);
  gate::SessionFolder::remove_abandoned_beside(gate::new_log_folder());
}

bool declines_unseen(const std::string& agent_name) {
  const auto agent = agent_names.find(agent_name);
  const auto declines = agent ? agents::client_of(*agent).declines_unseen : nullptr;
  if (declines == nullptr) return false;
  const auto process = agents::AgentProcess::above(getpid());
  return process && declines(*process);
}

Task<int> serve(gate::AgentSession& session) {
  co_await session.serve();
  co_return 0;
}

Task<> shut_down(gate::AgentSession& session, Tracer* tracer) {
  co_await session.shut_down();
  if (tracer != nullptr) co_await tracer->flush();
}

}  // namespace

Result<int> serve_command(CommonOptions common, const ServeOptions& options) {
  const std::string outer_memory = take_environment_variable(std::string(gate::relayed_variable));
  const bool is_relayed = !outer_memory.empty();
  const bool relays = !is_relayed && gate::has_outer_gate();
  if ((is_relayed || relays) && !options.listen.address.empty())
    return fail("--listen cannot be used from a sandbox");
  if (relays) return run_to_end(gate::relay_serve(options.words));

  auto wrapped = wrapped_server(options.server);
  TOOLGATE_CHECK(wrapped);
  common.workspace.wrapped = std::move(*wrapped);
  // At the end, when no agent waits for it.
  const ScopeExit clear_up([&] { clear_up_after_killed_gates(common.workspace); });
  if (!options.listen.address.empty()) return serve_over_http(common, options.listen);

  auto policy = load_policy(common.workspace);
  TOOLGATE_CHECK(policy);

  rpc::StdioTransport transport(Fd::duplicate(STDIN_FILENO), Fd::duplicate(STDOUT_FILENO));
  transport.keep_pace_with(transport);
  const std::unique_ptr<Tracer> tracer = Tracer::from_environment();
  gate::Gate gate(std::move(*policy));
  gate.follow();
  gate::AgentSession session(
      gate,
      {.memory = is_relayed ? agents::memory_named(outer_memory) : agents::memory_of_own_agent()},
      agents::make_tool_host, transport,
      static_cast<gate::AgentSession::AsksClient>(!is_relayed &&
                                                  !declines_unseen(common.workspace.agent)));
  session.offer_logins();
  return run_until_signal(serve(session), shut_down(session, tracer.get()));
}

}  // namespace toolgate::cli

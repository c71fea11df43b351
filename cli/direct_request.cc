#include "cli/direct_request.h"

#include "cli/common.h"
#include "cli/output.h"
#include "gate/approval/terminal_channel.h"
#include "gate/front/direct_calls.h"

namespace toolgate {
namespace {

using ShowResult = std::function<int(Json result, bool has_trouble)>;

int show_reply(const mcp::Reply& reply, const ShowResult& show, bool has_trouble) {
  if (reply) return show(Json::trusted(*reply), has_trouble);
  // A server that went down has been logged already.
  if (!has_trouble) warn(reply.error().message());
  return reply.error().is(mcp::ErrorCode::invalid_params) ? 2 : 1;
}

Task<int> ask_own_gate(Gate& gate, const mcp::Request& request, const ShowResult& show) {
  const mcp::Reply reply = co_await answer_direct_request(gate, request, Sender::person);
  co_return show_reply(reply, show, !gate.fleet().notices().empty());
}

}  // namespace

Result<int> run_direct_request(const CommonOptions& common, const mcp::Request& request,
                               const ShowResult& show) {
  if (has_outer_gate()) {
    const WorkspaceOptions& options = common.workspace;
    if (!options.policy.empty() || !options.project.empty() || !options.agent.empty() ||
        options.wrapped || options.sandbox != SandboxOptions()) {
      return fail(
          "in a sandbox the gate that launched it decides, so --policy, --project, --agent, a "
          "server and the sandbox's options cannot be given");
    }
    return show_reply(run_to_end(ask_outer_gate(request.method, request.params_text)), show, false);
  }

  auto policy = load_policy(common.workspace);
  TOOLGATE_CHECK(policy);
  NoAgent no_agent;
  TerminalChannel terminal;
  Gate gate(std::move(*policy), no_agent);
  gate.pipeline().approvals().add_channel(terminal);
  gate.pipeline().approvals().offer_no_session();
  gate.pipeline().approvals().outlive_process();
  return run_until_signal(ask_own_gate(gate, request, show), gate.fleet().stop());
}

}  // namespace toolgate

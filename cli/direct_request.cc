#include "cli/direct_request.h"

#include "agents/hook/script_requests.h"
#include "cli/common.h"
#include "cli/output.h"
#include "gate/approval/terminal_channel.h"
#include "gate/confine/script_door.h"
#include "gate/front/direct_calls.h"

namespace toolgate::cli {
namespace {

using ShowResult = std::function<int(Json result, bool has_trouble)>;

int show_reply(const rpc::Reply& reply, const ShowResult& show, bool has_trouble) {
  if (reply) return show(Json::trusted(*reply), has_trouble);
  // A server that went down has been logged already.
  if (!has_trouble) warn(reply.error().message());
  return reply.error().is(rpc::ErrorCode::invalid_params) ? 2 : 1;
}

Task<int> ask_own_gate(gate::Toolbox& toolbox, const rpc::Request& request,
                       const ShowResult& show) {
  const rpc::Reply reply =
      co_await gate::answer_direct_request(toolbox, request, gate::FromTerminal());
  co_return show_reply(reply, show, !toolbox.fleet().notices().empty());
}

}  // namespace

Result<int> run_direct_request(const CommonOptions& common, const rpc::Request& request,
                               const ShowResult& show) {
  if (gate::has_outer_gate()) {
    const state::WorkspaceOptions& options = common.workspace;
    if (!options.policy.empty() || !options.project.empty() || !options.agent.empty() ||
        options.wrapped || options.sandbox != state::SandboxOptions()) {
      return fail(
          "in a sandbox the gate that launched it decides, so --policy, --project, --agent, a "
          "server and the sandbox's options cannot be given");
    }
    return show_reply(run_to_end(gate::ask_outer_gate(request.method, request.params_text)), show,
                      false);
  }

  auto policy = load_policy(common.workspace);
  TOOLGATE_CHECK(policy);
  gate::Gate gate(std::move(*policy));
  gate.follow();
  gate::TerminalChannel terminal;
  gate::Session session(gate, {.remembers_answers = false, .retries_in_new_process = true});
  session.approvals.add_channel(terminal);
  gate::Toolbox toolbox(session, agents::make_tool_host);
  return run_until_signal(ask_own_gate(toolbox, request, show), toolbox.fleet().stop());
}

}  // namespace toolgate::cli

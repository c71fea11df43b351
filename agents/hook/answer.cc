#include "agents/hook/answer.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "agents/hook/tool_names.h"
#include "base/digest.h"
#include "gate/call/refusals.h"
#include "gate/pipeline/pipeline.h"
#include "state/prompts/board_files.h"

namespace toolgate::agents {
namespace {

// The agent's own id where that can be part of a file's name.
std::string lasting_session_id(const HookCircumstances& circumstances, const std::string& named) {
  constexpr std::size_t longest = 64;
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_';
  };
  if (named.empty()) return "";
  if (circumstances.session_scope.empty() && named.size() <= longest &&
      std::ranges::all_of(named, is_plain))
    return named;
  return sha256({circumstances.session_scope, "/", named}).substr(0, 32);
}

bool is_asked_by_rule(const JudgedEffect& effect) {
  return !effect.rule.is_unspoken();
}

bool has_approver(const state::Workspace& workspace) {
  const state::BoardFolder board(workspace.folders.state);
  return board.is_attended(board.list(), workspace.project.root);
}

bool agent_should_ask(const HookCircumstances& circumstances, const HookRequest& request,
                      const state::Workspace& workspace) {
  if (!request.takes_ask || circumstances.prompts == AgentPrompts::must_not_be_used) return false;
  return circumstances.prompts == AgentPrompts::reach_a_person || !has_approver(workspace);
}

HookAnswer answer_for(const gate::Call& call, const std::vector<JudgedEffect>& asks,
                      const HookRequest& request, const std::string& judged,
                      const std::string& project) {
  HookAnswer answer;
  if (call.arguments_text != judged) {
    answer.arguments = judged == request.arguments.raw()
                           ? call.arguments_text
                           : without_added_keys(request, Json::trusted(call.arguments_text));
  }
  const auto by_rule = std::ranges::find_if(asks, is_asked_by_rule);
  if (by_rule != asks.end()) {
    answer.kind = HookAnswer::Kind::ask;
    answer.reason = "toolgate asks about: " + gate::describe_effect(*by_rule, project);
  } else if (asks.empty()) {
    answer.kind = HookAnswer::Kind::allow;
    answer.reason = "toolgate allows it";
  }
  return answer;
}

}  // namespace

Task<Result<HookAnswer>> answer_hook(gate::Gate& gate, HookCircumstances circumstances,
                                     HookRequest request) {
  const state::Workspace& workspace = gate.workspace();
  co_await gate.catch_up();
  const std::shared_ptr<const Policy> at_start = gate.policy();
  if (std::ranges::none_of(gate.files().sources(), &state::PolicySource::is_there))
    co_return HookAnswer();
  auto identified = identify_hooked_call(circumstances.agent, request, workspace, *at_start);
  if (!identified) co_return std::unexpected(identified.error());
  std::optional<HookedCall>& hooked = *identified;
  if (!hooked) co_return HookAnswer{HookAnswer::Kind::allow, "toolgate checks it at the server"};

  const std::string id = lasting_session_id(circumstances, request.session);
  gate::Session session(gate, {.shared_id = id,
                               .remembers_answers = !id.empty(),
                               .retries_in_new_process = true,
                               .longest_wait = circumstances.longest_wait});
  session.known_tools.binding = [&](const auto&, const auto&) { return hooked->binding; };

  session.hold = [&] { return circumstances.hold; };

  gate::Call& call = hooked->call;
  // Before-hooks come after the answer, and the gate would not hear the agent's.
  const bool has_hooks = !at_start->hooks(HookStage::before, call.identity).empty();
  const auto takes_asks = [&](const std::vector<JudgedEffect>& asks) {
    return std::ranges::none_of(asks, is_asked_by_rule) ||
           (!has_hooks && agent_should_ask(circumstances, request, workspace));
  };
  call.origin = gate::FromAgentHook{call.server.empty() ? request.folder : "", takes_asks,
                                    circumstances.on_approved};

  const std::string judged = call.arguments_text;
  const auto left = co_await gate::hand_over(session, call);
  if (!left) co_return HookAnswer{HookAnswer::Kind::deny, left.error().text};
  HookAnswer answer = answer_for(call, *left, request, judged, workspace.project.root);
  answer.reason = gate.secrets().mask(answer.reason);
  co_return answer;
}

}  // namespace toolgate::agents

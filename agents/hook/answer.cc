#include "agents/hook/answer.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "agents/hook/tool_names.h"
#include "base/digest.h"
#include "gate/call/refusals.h"
#include "gate/pipeline/pipeline.h"
#include "state/prompts/board_files.h"

namespace toolgate {
namespace {

// The agent runs these, so the gate knows of no definition, sandbox or sibling.
class AgentsOwnTools final : public ToolDirectory {
 public:
  explicit AgentsOwnTools(std::string binding) : binding_(std::move(binding)) {}

  std::string binding(const std::string& /*server*/, const std::string& /*identity*/) override {
    return binding_;
  }
  std::vector<std::string> identities_of(const std::string& /*server*/) override { return {}; }
  bool is_ready(const std::string& /*server*/) override { return true; }
  Task<> until_ready(std::string /*server*/) override { co_return; }
  std::optional<ToolChange> unaccepted_change(const Call& /*call*/) override { return {}; }
  std::optional<std::string> misfit(const Call& /*call*/) override { return {}; }
  std::optional<std::string> obstacle(const Call& /*call*/, const Decision& /*decision*/) override {
    return {};
  }

 private:
  std::string binding_;
};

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
  return effect.rule != built_in_default;
}

bool has_approver(const Workspace& workspace) {
  const BoardFolder board(workspace.folders.state);
  return board.is_attended(board.list(), workspace.project.root);
}

bool agent_should_ask(const HookCircumstances& circumstances, const HookRequest& request,
                      const Workspace& workspace) {
  if (!request.takes_ask || circumstances.prompts == AgentPrompts::must_not_be_used) return false;
  return circumstances.prompts == AgentPrompts::reach_a_person || !has_approver(workspace);
}

HookAnswer answer_for(const Handover& handover, const HookRequest& request,
                      const std::string& judged, const std::string& project) {
  HookAnswer answer;
  if (handover.arguments != judged) {
    answer.arguments = judged == request.arguments.raw()
                           ? handover.arguments
                           : without_added_keys(request, Json::trusted(handover.arguments));
  }
  const auto by_rule = std::ranges::find_if(handover.open_asks, is_asked_by_rule);
  if (by_rule != handover.open_asks.end()) {
    answer.kind = HookAnswer::Kind::ask;
    answer.reason = "toolgate asks about: " + describe(*by_rule, project);
  } else if (handover.open_asks.empty()) {
    answer.kind = HookAnswer::Kind::allow;
    answer.reason = "toolgate allows it";
  }
  return answer;
}

}  // namespace

Task<Result<HookAnswer>> answer_hook(LivePolicy& policy, const Secrets& secrets,
                                     HookCircumstances circumstances, HookRequest request) {
  const Workspace& workspace = policy.workspace();
  const std::shared_ptr<const Policy> at_start = policy.current();
  if (std::ranges::none_of(policy.sources(), &PolicySource::is_there)) co_return HookAnswer();
  auto identified = identify_hooked_call(circumstances.agent, request, workspace, *at_start);
  if (!identified) co_return std::unexpected(identified.error());
  std::optional<HookedCall>& hooked = *identified;
  if (!hooked) co_return HookAnswer{HookAnswer::Kind::allow, "toolgate checks it at the server"};

  AgentsOwnTools tools(hooked->binding);
  const std::string session = lasting_session_id(circumstances, request.session);
  Pipeline pipeline(policy, tools, secrets, session);
  Approvals& approvals = pipeline.approvals();
  approvals.outlive_process(session);
  if (session.empty()) approvals.offer_no_session();
  approvals.wait_at_most(circumstances.longest_wait);

  // Watching takes longer than all the rest, so it begins only when the call has to wait.
  const auto follow_policy = [&] {
    if (!policy.is_watched()) policy.watch([&approvals] { approvals.reconsider(); });
  };
  const bool has_hooks = !at_start->hooks(HookStage::before, hooked->call.identity).empty();
  if (has_hooks) follow_policy();
  hooked->call.leaves_to_maker = [&](const std::vector<JudgedEffect>& asks) {
    if (std::ranges::none_of(asks, is_asked_by_rule)) return true;
    // Before-hooks come after the answer, and the gate would not hear the agent's.
    if (!has_hooks && agent_should_ask(circumstances, request, workspace)) return true;
    follow_policy();
    return false;
  };
  const std::string judged = hooked->call.arguments_text;
  const Refusable<Handover> handover = co_await pipeline.hand_over(hooked->call);
  if (!handover) co_return HookAnswer{HookAnswer::Kind::deny, handover.error().text};
  HookAnswer answer = answer_for(*handover, request, judged, workspace.project.root);
  answer.reason = secrets.mask(answer.reason);
  co_return answer;
}

}  // namespace toolgate

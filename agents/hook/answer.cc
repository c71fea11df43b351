#include "agents/hook/answer.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "agents/hook/memories.h"
#include "base/digest.h"
#include "base/os/files.h"
#include "base/text.h"
#include "gate/approval/desktop_channel.h"
#include "gate/call/refusals.h"
#include "gate/pipeline/pipeline.h"
#include "ruleset/engine/agent_tools.h"
#include "ruleset/engine/path.h"

namespace toolgate::agents {
namespace {

using SourceRole = state::PolicyLocation::Role;

// Tells the asks that a person must see from those that the agent's own permissions may settle.
class AskSorter {
 public:
  AskSorter(const gate::Gate& gate, const HookCircumstances& circumstances, bool runs_commands)
      : gate_(gate), circumstances_(circumstances), runs_commands_(runs_commands) {}

  bool is_for_person(const JudgedEffect& ask) const {
    if (circumstances_.is_answered(ask)) return false;
    if (circumstances_.left == LeftToAgent::nothing) return true;
    const bool is_held = circumstances_.left == LeftToAgent::what_is_held;
    if (ask.rule.is_unspoken()) return is_held && takes_opening(ask);
    const bool is_unclear = ask.rule.is_built_in() && ask.cause.empty();
    if (is_unclear) return is_held ? has_written_exec_default() : has_rules_beyond_secrets();
    return !is_carried(ask.rule) || (runs_commands_ && is_held);
  }

 private:
  bool takes_opening(const JudgedEffect& ask) const {
    return ask.kind == EffectKind::net ||
           (is_path(ask.kind) && !is_within(ask.target, gate_.workspace().project.root));
  }

  bool has_written_exec_default() const {
    return std::ranges::any_of(gate_.policy()->rules(), [](const ListedRule& rule) {
      return rule.kind == EffectKind::exec && rule.is_default();
    });
  }

  bool has_rules_beyond_secrets() const {
    return std::ranges::any_of(gate_.files().sources(), [](const state::PolicySource& source) {
      const SourceRole role = source.location().role;
      return source.is_there() && (role == SourceRole::usual || role == SourceRole::local);
    });
  }

  // The agent asks about those itself.
  bool is_carried(const RuleRef& rule) const {
    return std::ranges::any_of(gate_.files().sources(), [&](const state::PolicySource& source) {
      return source.location().role == SourceRole::carried && source.location().name == rule.file;
    });
  }

  const gate::Gate& gate_;
  const HookCircumstances& circumstances_;
  bool runs_commands_;
};

bool agent_should_ask(const HookCircumstances& circumstances, const HookRequest& request,
                      const state::Workspace& workspace) {
  if (!request.takes_ask || circumstances.prompts == AgentPrompts::must_not_be_used) return false;
  return circumstances.prompts == AgentPrompts::reach_a_person || !gate::has_approver(workspace);
}

// The first that is for the person, and each that they could not tell from the call.
std::string shown_asks(const std::vector<JudgedEffect>& asks, const AskSorter& sorter,
                       const std::string& project) {
  constexpr std::size_t most_shown = 40;
  std::vector<std::string> shown;
  std::string_view last_reason;
  for (const JudgedEffect& ask : asks) {
    if ((!shown.empty() && ask.ground == Ground::call) || !sorter.is_for_person(ask)) continue;
    shown.push_back(std::exchange(last_reason, ask.reason) == ask.reason
                        ? "likewise " + visible(cut(ask.target, 200))
                        : gate::describe_effect(ask, project));
  }
  if (const std::size_t count = shown.size(); count > most_shown) {
    shown.resize(most_shown);
    shown.push_back(format("{} more", count - most_shown));
  }
  return join(shown, "\nand ");
}

// A program that is left to the agent may run, but no ask about it is answered by that.
std::vector<JudgedEffect> without_unanswered(std::vector<JudgedEffect> effects,
                                             const std::vector<JudgedEffect>& unanswered) {
  std::set<std::pair<EffectKind, std::string_view>> open;
  for (const JudgedEffect& ask : unanswered) open.emplace(ask.kind, ask.target);
  const auto is_open = [&](const JudgedEffect& effect) {
    return open.contains({effect.kind, effect.target});
  };
  for (JudgedEffect& effect : effects) {
    if (is_open(effect)) effect.words.clear();
  }
  std::erase_if(effects, [&](const JudgedEffect& effect) {
    return effect.kind != EffectKind::exec && is_open(effect);
  });
  return effects;
}

}  // namespace

std::string lasting_session_id(const std::string& scope, const std::string& named) {
  constexpr std::size_t longest = 64;
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_';
  };
  if (named.empty()) return "";
  if (scope.empty() && named.size() <= longest && std::ranges::all_of(named, is_plain))
    return named;
  return sha256({scope, "/", named}).substr(0, 32);
}

bool has_any_policy(const gate::Gate& gate) {
  return std::ranges::any_of(gate.files().sources(), &state::PolicySource::is_there);
}

std::vector<HookedLine> lines_in(const gate::Call& call, const std::string& folder) {
  std::vector<HookedLine> lines;
  if (call.identity.source() != Source::host) return lines;
  for (const NamedEffect& named :
       agent_tool_effects(call.identity, call.arguments()).value_or(std::vector<NamedEffect>())) {
    if (named.kind != EffectKind::exec) continue;
    const std::string start = join_path(folder, named.folder);
    lines.push_back({named.text.value_or(""), real_path(start).value_or(start)});
  }
  return lines;
}

Task<Result<HookOutcome>> answer_hook(gate::Gate& gate, HookCircumstances circumstances,
                                      HookRequest request) {
  co_await gate.catch_up();
  if (!has_any_policy(gate) && circumstances.left == LeftToAgent::unspoken) co_return HookOutcome();
  auto identified =
      identify_hooked_call(circumstances.agent, request, gate.workspace(), *gate.policy());
  if (!identified) co_return std::unexpected(identified.error());
  std::optional<HookedCall>& hooked = *identified;
  if (!hooked) co_return HookOutcome{{HookAnswer::Kind::allow, "toolgate checks it at the server"}};
  co_return co_await answer_for_call(gate, std::move(circumstances), std::move(request),
                                     std::move(*hooked));
}

Task<HookOutcome> answer_for_call(gate::Gate& gate, HookCircumstances circumstances,
                                  HookRequest request, HookedCall hooked) {
  const std::string id = lasting_session_id(circumstances.session_scope, request.session);
  gate::Session session(
      gate, {.shared_id = id,
             .remembers_answers = !id.empty(),
             .retries_in_new_process = true,
             .keeps_announced = circumstances.keeps_files && circumstances.session_scope.empty(),
             .longest_wait = circumstances.longest_wait,
             .memory = circumstances.memory ? *circumstances.memory
                                            : memory_of_session(request.session)});
  session.known_tools.binding = [&](const auto&, const auto&) { return hooked.binding; };
  if (circumstances.desktop != nullptr) session.approvals.add_channel(*circumstances.desktop);

  gate::Call& call = hooked.call;
  const bool runs_commands = !lines_in(call, request.folder).empty();
  const AskSorter sorter(gate, circumstances, runs_commands);
  const auto is_for_person = std::bind_front(&AskSorter::is_for_person, &sorter);
  // Before-hooks come after the answer, and the gate would not hear the agent's.
  const bool has_hooks = !gate.policy()->hooks(HookStage::before, call.identity).empty();
  const auto takes_asks = [&](const std::vector<JudgedEffect>& asks) {
    return std::ranges::none_of(asks, is_for_person) ||
           (!has_hooks && agent_should_ask(circumstances, request, gate.workspace()));
  };
  call.origin = gate::FromAgentHook{call.server.empty() ? request.folder : "", circumstances.hold,
                                    takes_asks};

  const std::string judged = call.arguments_text;
  auto handed = co_await gate::hand_over(session, call);
  if (!handed)
    co_return HookOutcome{{HookAnswer::Kind::deny, gate.secrets().mask(handed.error().text)}};

  HookOutcome outcome{.cleared = std::move(handed->decision.effects)};
  HookAnswer& answer = outcome.answer;
  if (call.arguments_text != judged) {
    answer.arguments = judged == request.arguments.raw()
                           ? call.arguments_text
                           : without_added_keys(request, Json::trusted(call.arguments_text));
  }
  std::vector<JudgedEffect>& asks = handed->left;
  std::erase_if(asks, circumstances.is_answered);
  if (const std::string reason = shown_asks(asks, sorter, session.info.project); !reason.empty()) {
    answer.kind = HookAnswer::Kind::ask;
    answer.reason = gate.secrets().mask("toolgate asks about: " + reason);
    co_return outcome;
  }
  outcome.cleared = without_unanswered(std::move(outcome.cleared), asks);
  // An allow saves the agent's own prompt, which is all that guards a command with no sandbox.
  if (asks.empty() && (!runs_commands || circumstances.hold.is_sandboxed))
    answer = {HookAnswer::Kind::allow, "toolgate allows it", std::move(answer.arguments)};
  co_return outcome;
}

}  // namespace toolgate::agents

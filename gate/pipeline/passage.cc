#include "gate/pipeline/passage.h"

#include <algorithm>

#include "base/async/workers.h"
#include "base/scope_exit.h"
#include "base/text.h"
#include "gate/call/refusals.h"
#include "gate/flow/straying_secrets.h"
#include "gate/flow/words.h"
#include "gate/pipeline/hooks.h"
#include "gate/pipeline/stand_ins.h"

namespace toolgate::gate {
namespace {

// Whether an answer about a command's line holds for where the command then goes.
bool leads_to(const JudgedEffect& approved, const JudgedEffect& ask) {
  if (approved.ground != Ground::flow) return false;
  const bool was_for_whole_call = !approved.rememberable;
  return was_for_whole_call ||
         std::ranges::count(wider_links(ascii_lower(approved.target)), ascii_lower(ask.target)) > 0;
}

}  // namespace

Task<StepEnd> Passage::decide() {
  session_.deciding.push_back(&call_);
  const ScopeExit leave([this] {
    std::erase(session_.deciding, &call_);
    session_.decided.notify();
  });
  co_await session_.gate.catch_up();
  if (call_.server.empty()) session_.gate.look_for_worktrees();
  policy_ = session_.gate.policy();
  Decision& decision = judgement_.decision;
  auto quick =
      policy_->decide_at_once(session_.standpoint_of(call_), call_.identity, call_.arguments());
  judgement_.folders.clear();
  if (quick && folders_deleted_by(*quick).empty()) {
    decision = std::move(*quick);
  } else {
    co_await decide_off_loop();
  }
  if (decision.arguments) call_.arguments_text = std::move(*decision.arguments);
  if (decision.verdict != Verdict::deny) {
    if (auto straying = if_secret_strays(call_, decision, session_.gate.secrets()))
      decision.add(std::move(*straying));
  }
  if (decision.verdict != Verdict::deny && policy_->settings().looks_back()) co_await look_back();
  if (decision.verdict == Verdict::deny)
    co_return std::unexpected(denied_by_policy(call_, decision, session_.info.project));

  // A write must not overtake the delete that was sent before it.
  while (session_.deciding.front() != &call_ && std::ranges::any_of(decision.effects, changes_path))
    co_await session_.decided.changed();
  co_return Next::go_on;
}

Task<> Passage::decide_off_loop() {
  const auto judging =
      off_loop(Chore::files, [policy = policy_, standpoint = session_.standpoint_of(call_),
                              call = Call{call_.identity, call_.arguments_text}] {
        Decision decision = policy->decide_from(standpoint, call.identity, call.arguments());
        DeletedFolders folders = list_folders(folders_deleted_by(decision));
        return std::pair(std::move(decision), std::move(folders));
      });
  auto judged = co_await judging;
  std::tie(judgement_.decision, judgement_.folders) = std::move(judged);
}

Task<> Passage::look_back() {
  Decision& decision = judgement_.decision;
  if (is_checked_for_flow(call_, decision, *policy_))
    judgement_.flow = policy_->settings().flow.check;
  std::vector<JudgedEffect> effects = co_await session_.memory.judge(call_, decision);
  for (JudgedEffect& effect : effects) decision.add(std::move(effect));
}

Task<StepEnd> Passage::enter_in_memory() {
  if (!policy_->settings().looks_back()) co_return Next::go_on;
  const Refusable<bool> has_room = co_await session_.memory.admit(call_, judgement_.decision);
  if (!has_room) co_return std::unexpected(has_room.error());
  co_return *has_room ? Next::go_on : Next::decide_again;
}

Task<StepEnd> Passage::prepare_tool() {
  const Decision& decision = judgement_.decision;
  if (auto lossy =
          would_save_stand_in(call_, decision, session_.gate.secrets(), session_.info.project))
    return ready<StepEnd>(std::unexpected(std::move(*lossy)));
  return tool_.prepare(call_, decision);
}

Task<StepEnd> Passage::answer_asks() {
  left_to_maker_.clear();
  if (judgement_.decision.verdict == Verdict::allow) co_return go_on_unless_outdated();
  Grants& grants = session_.approvals.grants();
  co_await grants.catch_up();
  if (go_on_unless_outdated() != Next::go_on) co_return Next::decide_again;

  std::string binding = session_.known_tools.binding(call_.server, call_.identity.text());
  if (binding != approved_.binding) approved_ = {.binding = std::move(binding)};
  std::vector<JudgedEffect> open = grants.ungranted(call_, judgement_.decision);
  std::erase_if(open, [this](const JudgedEffect& effect) { return is_approved(effect); });
  const bool names_approvers =
      !std::ranges::all_of(open, &Approvers::empty, &JudgedEffect::approvers);
  if (!open.empty() && (names_approvers || !call_.leaves_to_maker(open)))
    co_return co_await ask_person();

  Approval& approval = judgement_.approval;
  if (!open.empty()) approval = {Approval::By::agent};
  if (approval.by == Approval::By::nobody) approval = {Approval::By::grant};
  left_to_maker_ = std::move(open);
  co_return Next::go_on;
}

// A model that gave up on a call makes it anew, and then both would run.
Task<StepEnd> Passage::wait_for_maker() {
  const bool is_wanted = co_await call_.until_attended();
  if (is_wanted) co_return Next::decide_again;
  co_return std::unexpected(Refusal{"its client had gone by the time that it could run"});
}

Task<Refusable<>> Passage::run_before_hook(const HookSettings& hook) {
  session_.gate.follow();
  auto rewritten = co_await run_hook(hook, call_, session_.info);
  if (!rewritten) co_return std::unexpected(rewritten.error());
  if (auto& arguments = *rewritten;
      arguments && canonical_json(Json::trusted(*arguments)) != canonical_json(call_.arguments())) {
    call_.arguments_text = std::move(*arguments);
    approved_.effects.clear();
  }
  co_return Refusable<>();
}

Permit Passage::permit() {
  approved_.server = call_.server;
  if (judgement_.approval.by == Approval::By::grant)
    approved_.effects = judgement_.decision.effects;
  if (!approved_.effects.empty()) session_.running_approved.insert(&approved_);
  return {call_, *policy_, judgement_.decision, judgement_.approval.by == Approval::By::person};
}

// One call makes one prompt, also when its server then connects to the host that was approved.
bool Passage::is_approved(const JudgedEffect& effect) const {
  const auto is_same = [&](const JudgedEffect& approved) {
    return approved.kind == effect.kind && approved.target == effect.target &&
           approved.ground == effect.ground && approved.approvers == effect.approvers;
  };
  // The approval of one rule on a tool is none of another that a further call meets.
  const auto carries_over = [&](const JudgedEffect& approved) {
    if (effect.ground == Ground::flow) return leads_to(approved, effect);
    return is_same(approved) && (effect.kind != EffectKind::tool || approved.cause == effect.cause);
  };
  const auto approves = [&](const Approved* running) {
    return running->server == call_.server && std::ranges::any_of(running->effects, carries_over);
  };
  return std::ranges::any_of(approved_.effects, is_same) ||
         (call_.inherits_approvals() && std::ranges::any_of(session_.running_approved, approves));
}

Task<StepEnd> Passage::ask_person() {
  const Decision& decision = judgement_.decision;
  const Answer answer = co_await session_.approvals.ask(call_, decision);
  if (const auto* declined = std::get_if<Declined>(&answer)) {
    judgement_.approval = {Approval::By::person, std::string(state::deny_choice), declined->by};
    co_return std::unexpected(
        denied_by_person(call_, decision, session_.info.project, declined->note));
  }
  if (const auto* silence = std::get_if<Unanswered>(&answer)) {
    const std::string page = session_.gate.page_url();
    Refusal refusal = page.empty() ? unanswered(call_, decision, silence->why, silence->stays_open,
                                                session_.gate.workspace())
                                   : unanswered_at_gateway(call_, decision, silence->why,
                                                           silence->stays_open ? page : "",
                                                           session_.info.project);
    refusal.text += session_.other_way_to_ask(call_, decision);
    co_return std::unexpected(std::move(refusal));
  }
  if (const auto* accepted = std::get_if<Accepted>(&answer)) {
    judgement_.approval = {Approval::By::person, accepted->choice, accepted->by};
    approved_.effects = decision.effects;
  }
  co_return Next::decide_again;
}

StepEnd Passage::go_on_unless_outdated() const {
  return policy_ == session_.gate.policy() ? Next::go_on : Next::decide_again;
}

}  // namespace toolgate::gate

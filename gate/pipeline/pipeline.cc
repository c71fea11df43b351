#include "gate/pipeline/pipeline.h"

#include <algorithm>

#include "base/digest.h"
#include "base/scope_exit.h"
#include "gate/call/refusals.h"
#include "gate/pipeline/hooks.h"
#include "gate/pipeline/stand_ins.h"
#include "gate/record/circumstances.h"

namespace toolgate {

namespace {

constexpr int max_waits_for_server = 3;

}  // namespace

// A call on its way, with its latest decision.
struct Pipeline::Passage {
  Call& call;
  std::shared_ptr<const Policy> policy;
  Decision decision;
  std::string approval;  // How its ask was answered, for the record.

  // What a person approved for this very call, and what the tool was at the time.
  std::vector<JudgedEffect> approved;
  std::string approved_binding;
  std::vector<JudgedEffect> left_to_maker;
};

Pipeline::Pipeline(LivePolicy& policy, ToolDirectory& tools, const Secrets& secrets,
                   const std::string& shared_session)
    : policy_(policy),
      tools_(tools),
      secrets_(secrets),
      session_{.id = shared_session.empty() ? random_hex(8) : shared_session,
               .agent = policy.workspace().options.agent,
               .project = policy.workspace().project.root,
               .spans_processes = !shared_session.empty()},
      approvals_(policy, tools, secrets),
      audit_(policy.workspace().folders.state, session_, secrets,
             [&policy] { return policy.loaded()->settings().audit_bytes; }) {
  audit_.set_launch(launch_json(*policy.loaded(), policy.workspace().options.wrapped));
}

Task<Outcome> Pipeline::run(Call& call, const Runner& runner) {
  Passage passage{.call = call};
  AuditEntry record(audit_, call, passage.decision, passage.approval);

  const Refusable<> admitted = co_await admit(passage, record, CallOutcome::started);
  if (!admitted) co_return std::unexpected(admitted.error());

  if (!passage.approved.empty()) running_approved_.insert(&passage);
  const ScopeExit ended([&] { running_approved_.erase(&passage); });
  const Permit permit(call, *passage.policy, passage.decision);
  mcp::Reply reply = co_await runner(permit);
  mask_reply(reply, passage.decision, secrets_);
  const bool failed = !reply || Json::trusted(*reply)["isError"].boolean() == true;

  Outcome outcome = co_await run_after_hooks(passage, std::move(reply));
  if (outcome) {
    record.end(failed ? CallOutcome::error : CallOutcome::ok);
  } else {
    record.end(CallOutcome::withheld, outcome.error().text);
  }
  co_return outcome;
}

Task<Refusable<>> Pipeline::admit(Passage& passage, AuditEntry& record, CallOutcome outcome) {
  Refusable<> admitted = co_await decide_and_ask(passage);
  if (admitted) admitted = co_await run_before_hooks(passage);
  if (admitted) admitted = co_await record.start(outcome);
  if (!admitted) record.end(CallOutcome::refused, admitted.error().text);
  co_return admitted;
}

Task<Refusable<Handover>> Pipeline::hand_over(Call& call) {
  Passage passage{.call = call};
  AuditEntry record(audit_, call, passage.decision, passage.approval);
  const Refusable<> admitted = co_await admit(passage, record, CallOutcome::passed);
  if (!admitted) co_return std::unexpected(admitted.error());
  co_return Handover{call.arguments_text, std::move(passage.left_to_maker)};
}

// The world may change while a person thinks, so each answer leads back to a new decision.
Task<Refusable<>> Pipeline::decide_and_ask(Passage& passage) {
  Call& call = passage.call;
  for (int waits = 0, round = 0;; ++round) {
    // A model that gave up on a call makes it anew, and then both would run.
    if (round > 0 && call.until_attended) {
      const bool is_wanted = co_await call.until_attended();
      if (!is_wanted)
        co_return std::unexpected(Refusal{"its client had gone by the time that it could run"});
    }
    passage.policy = policy_.current();
    passage.decision = passage.policy->decide_in(call.folder, call.identity, call.arguments());
    passage.left_to_maker.clear();
    if (auto& absolute = passage.decision.arguments) call.arguments_text = std::move(*absolute);

    if (passage.decision.verdict == Verdict::deny) {
      co_return std::unexpected(denied_by_policy(call, passage.decision, session_.project));
    }

    // A server that never settles is stopped or starting, and then the call fails there.
    if (!call.is_connection && !tools_.is_ready(call.server) && ++waits <= max_waits_for_server) {
      co_await tools_.until_ready(call.server);
      continue;
    }
    if (auto futile = cannot_run(call, passage.decision, tools_))
      co_return std::unexpected(std::move(*futile));
    if (auto lossy = would_save_stand_in(call, passage.decision, secrets_, session_.project))
      co_return std::unexpected(std::move(*lossy));
    if (auto change = tools_.unaccepted_change(call)) {
      if (Refusable<> accepted = co_await ask_to_accept(call, std::move(*change)); !accepted)
        co_return accepted;
      continue;
    }
    if (passage.decision.verdict == Verdict::allow || is_answered(passage)) co_return Refusable<>();
    if (Refusable<> answered = co_await ask(passage); !answered) co_return answered;
  }
}

// By grants, or by an approval of this call while the tool was what it is now; or its maker will.
bool Pipeline::is_answered(Passage& passage) {
  const Call& call = passage.call;
  const std::string binding = tools_.binding(call.server, call.identity.text());
  if (binding != passage.approved_binding) passage.approved.clear();
  passage.approved_binding = binding;
  auto open = approvals_.ungranted(call, passage.decision);
  std::erase_if(open, [&](const auto& effect) { return is_approved(passage, effect); });
  if (!open.empty() && !(call.leaves_to_maker && call.leaves_to_maker(open))) return false;
  if (!open.empty()) passage.approval = "agent";
  if (passage.approval.empty()) passage.approval = "grant";
  passage.left_to_maker = std::move(open);
  return true;
}

// One call makes one prompt, also when its server then connects to the host that was approved.
bool Pipeline::is_approved(const Passage& passage, const JudgedEffect& effect) const {
  const auto is_same = [&](const JudgedEffect& approved) {
    return approved.kind == effect.kind && approved.target == effect.target;
  };
  // The approval of one rule on a tool is none of another that a further call meets.
  const auto carries_over = [&](const JudgedEffect& approved) {
    return is_same(approved) && (effect.kind != EffectKind::tool || approved.cause == effect.cause);
  };
  const auto approves = [&](const Passage* running) {
    return running->call.server == passage.call.server &&
           std::ranges::any_of(running->approved, carries_over);
  };
  return std::ranges::any_of(passage.approved, is_same) ||
         (passage.call.is_connection && std::ranges::any_of(running_approved_, approves));
}

Task<Refusable<>> Pipeline::ask(Passage& passage) {
  const Answer answer = co_await approvals_.ask(passage.call, passage.decision);
  switch (answer.kind) {
    case Answer::Kind::denied:
      passage.approval = "deny";
      co_return std::unexpected(
          denied_by_person(passage.call, passage.decision, session_.project, answer.detail));
    case Answer::Kind::unanswered:
      co_return std::unexpected(unanswered(passage.call, passage.decision, answer.detail,
                                           answer.stays_open, policy_.workspace()));
    case Answer::Kind::approved:
      passage.approval = answer.detail;
      passage.approved = passage.decision.effects;
      break;
    case Answer::Kind::outdated:
      break;
  }
  co_return Refusable<>();
}

Task<Refusable<>> Pipeline::ask_to_accept(const Call& call, ToolChange change) {
  if (change.question.text.empty())
    co_return std::unexpected(
        changed_since_pinned(call, "the difference is too long for a prompt"));
  std::function<bool(const Call&)> is_needless = [this](const Call& held) {
    return !tools_.unaccepted_change(held);
  };
  const Answer answer = co_await approvals_.hold(call, change.question, std::move(is_needless));
  if (answer.kind == Answer::Kind::denied) {
    Refusal refusal = changed_since_pinned(call, "the user did not accept that");
    refusal.text += quoted_note(answer.detail);
    co_return std::unexpected(std::move(refusal));
  }
  if (answer.kind == Answer::Kind::unanswered)
    co_return std::unexpected(changed_since_pinned(call, answer.detail));
  if (answer.kind == Answer::Kind::approved) {
    change.accept();
    approvals_.reconsider();
  }
  co_return Refusable<>();
}

Task<Refusable<>> Pipeline::run_before_hooks(Passage& passage) {
  Call& call = passage.call;
  const std::vector<HookSettings> hooks = passage.policy->hooks(HookStage::before, call.identity);
  for (const HookSettings& hook : hooks) {
    auto rewritten = co_await run_hook(hook, call, session_);
    if (!rewritten) co_return std::unexpected(rewritten.error());
    if (auto& arguments = *rewritten; arguments && canonical_json(Json::trusted(*arguments)) !=
                                                       canonical_json(call.arguments())) {
      call.arguments_text = std::move(*arguments);
      passage.approved.clear();
    }
    if (Refusable<> cleared = co_await decide_and_ask(passage); !cleared) co_return cleared;
  }
  co_return Refusable<>();
}

Task<Outcome> Pipeline::run_after_hooks(const Passage& passage, mcp::Reply reply) {
  const std::vector<HookSettings> hooks =
      passage.policy->hooks(HookStage::after, passage.call.identity);
  for (const HookSettings& hook : hooks) {
    // An error's message can hold what a hook is there to take out.
    const std::string shown = reply ? *reply : mcp::tool_error(reply.error().message());
    auto rewritten = co_await run_hook(hook, passage.call, session_, Json::trusted(shown));
    if (!rewritten) co_return std::unexpected(rewritten.error());
    if (auto& result = *rewritten) reply = std::move(*result);
  }
  co_return Outcome(std::in_place, std::move(reply));
}

}  // namespace toolgate

#include "gate/pipeline/pipeline.h"

#include "base/async/workers.h"
#include "gate/pipeline/call_step.h"
#include "gate/pipeline/hooks.h"
#include "gate/pipeline/passage.h"
#include "gate/pipeline/stand_ins.h"

namespace toolgate::gate {

namespace {

// Decides and asks, until the call is allowed or approved as things stand now.
Task<Refusable<>> clear(Passage& passage) {
  StepEnd step = Next::decide_again;
  while (step == Next::decide_again) {
    step = co_await passage.decide();
    if (step == Next::go_on) step = co_await passage.prepare_tool();
    if (step == Next::go_on) step = co_await passage.answer_asks();
    if (step == Next::decide_again) step = co_await passage.wait_for_maker();
  }
  co_return step ? Refusable<>() : std::unexpected(std::move(step.error()));
}

Task<Refusable<>> admit(Passage& passage, CallOutcome recorded) {
  Refusable<> admitted = co_await clear(passage);
  for (const HookSettings& hook : passage.hooks(HookStage::before)) {
    if (admitted) admitted = co_await passage.run_before_hook(hook);
    if (admitted) admitted = co_await clear(passage);
  }
  while (admitted) {
    const StepEnd entered = co_await passage.enter_in_memory();
    if (entered == Next::go_on) break;
    if (!entered) admitted = std::unexpected(entered.error());
    if (admitted) admitted = co_await clear(passage);
  }
  if (admitted) admitted = co_await passage.record().start(recorded);
  if (!admitted) passage.record().end(CallOutcome::refused, admitted.error().text);
  co_return admitted;
}

}  // namespace

Task<Outcome> run_call(Session& session, Call& call, const Tool& tool) {
  Passage passage(session, call, tool);
  const Refusable<> admitted = co_await admit(passage, CallOutcome::started);
  if (!admitted) co_return std::unexpected(admitted.error());

  const Permit permit = passage.permit();
  CallStep step(session, call, permit.decision());
  if (step.needs_beginning()) {
    const Refusable<> kept = co_await step.begin();
    if (!kept) {
      passage.record().end(CallOutcome::refused, kept.error().text);
      co_return std::unexpected(kept.error());
    }
  }
  rpc::Reply reply = co_await tool.run(permit);
  if (step.needs_ending()) co_await step.end();
  const bool failed = !reply || Json::trusted(*reply)["isError"].boolean() == true;
  Refusable<> shown;
  if (permit.policy().settings().flow.check != FlowCheck::off) {
    const std::string& text = reply ? *reply : reply.error().json;
    shown = co_await session.memory.take_result(call, permit.decision(), text);
  }
  mask_reply(reply, permit.decision(), session.gate.secrets());
  for (const HookSettings& hook : passage.hooks(HookStage::after)) {
    if (shown) shown = co_await run_after_hook(hook, call, session.info, reply);
  }
  if (!shown) {
    passage.record().end(CallOutcome::withheld, shown.error().text);
    co_return std::unexpected(shown.error());
  }
  passage.record().end(failed ? CallOutcome::error : CallOutcome::ok);
  co_return Outcome(std::in_place, std::move(reply));
}

Task<Refusable<HandedOver>> hand_over(Session& session, Call& call) {
  const Tool makers_own;
  Passage passage(session, call, makers_own);
  const Refusable<> admitted = co_await admit(passage, CallOutcome::passed);
  if (!admitted) co_return std::unexpected(admitted.error());
  if (session.info.terms.keeps_announced) {
    CallStep step(session, call, passage.decision());
    if (step.needs_beginning()) {
      const Refusable<> kept = co_await step.begin();
      if (!kept) co_return std::unexpected(kept.error());
    }
  }
  co_return HandedOver{passage.decision(), passage.left_to_maker()};
}

Task<Refusable<std::string>> take_back(Gate& gate, const SessionInfo& session, const Call& call,
                                       std::string result) {
  auto settle = [store = step_store(gate.workspace(), *gate.policy()),
                 finished = state::StepLabel{session.id, call.identity.text()}] {
    store.settle(&finished);
    return true;
  };
  if (call.arguments()["command"].is_missing() || call.identity.name() == "apply_patch")
    co_await off_loop(Chore::files, std::move(settle));
  rpc::Reply reply(std::move(result));
  mask_reply(reply, {.effects = {{.kind = EffectKind::read}}}, gate.secrets());
  for (const HookSettings& hook : gate.policy()->hooks(HookStage::after, call.identity)) {
    const Refusable<> shown = co_await run_after_hook(hook, call, session, reply);
    if (!shown) co_return std::unexpected(shown.error());
  }
  co_return std::move(*reply);
}

}  // namespace toolgate::gate

#include "gate/pipeline/call_step.h"

#include <algorithm>

#include "base/async/workers.h"
#include "base/os/files.h"
#include "base/scope_exit.h"
#include "gate/pipeline/pipeline.h"

namespace toolgate::gate {
namespace {

using sandbox::Fate;
using sandbox::IfUnkept;

bool changes_hosts_file(const JudgedEffect& effect) {
  return changes_path(effect) && !effect.is_private && !effect.is_guess;
}

state::Recorder::Unkept keep_all(state::Recorder& recorder,
                                 const std::vector<JudgedEffect>& effects, Fate of_deleted,
                                 IfUnkept if_unkept) {
  for (const JudgedEffect& effect : effects) {
    if (!changes_hosts_file(effect)) continue;
    for (std::string above = parent_path(effect.target); !path_exists(above);
         above = parent_path(above))
      recorder.keep(above, Fate::touched, if_unkept);
    // Whatever deletes a file is also judged as writing it.
    const bool goes = std::ranges::any_of(effects, [&](const JudgedEffect& other) {
      return other.kind == EffectKind::remove && is_within(effect.target, other.target);
    });
    if (auto unkept = goes ? recorder.keep_tree(effect.target, of_deleted, "", if_unkept)
                           : recorder.keep(effect.target, Fate::written, if_unkept))
      return unkept;
  }
  return std::nullopt;
}

}  // namespace

CallStep::CallStep(Session& session, const Call& call, const Decision& decision)
    : session_(session),
      call_(call),
      decision_(decision),
      is_announced_(std::holds_alternative<FromAgentHook>(call.origin)) {
  const Identity& tool = call.identity;
  if (tool.source() == Source::host && !is_announced_) return;
  const auto label = [&] {
    return session.steps.label(tool.text(), step_summary(call, decision, session.info.project));
  };
  if (!call.server.empty()) lasting_ = session.steps.lasting(call.server);
  if (lasting_ != nullptr) {
    recorder_ = lasting_->recorder;
    if (lasting_->running_calls++ == 0 && recorder_->is_idle()) recorder_->relabel(label());
    return;
  }
  const bool is_command =
      tool.source() == Source::plugin ||
      std::ranges::count(decision.effects, EffectKind::exec, &JudgedEffect::kind) > 0 ||
      (tool.source() == Source::builtin && tool.name() == "bash");
  if (is_command || std::ranges::none_of(decision.effects, changes_hosts_file)) return;
  state::StepLabel own = label();
  own.goes_by_effects = true;
  own.is_announced = is_announced_;
  recorder_ = session.steps.recorder(std::move(own));
}

bool CallStep::has_own_beginning() const {
  return lasting_ != nullptr ? lasting_->running_calls == 1 && !recorder_->is_idle()
                             : recorder_ != nullptr;
}

bool CallStep::is_behind_another() const {
  const std::vector<const Call*>& line = session_.beginning;
  const auto first = std::ranges::find(line, call_.server, &Call::server);
  return first != line.end() && *first != &call_ && call_.identity.source() != Source::host &&
         (call_.identity.source() == Source::mcp ||
          std::ranges::any_of(decision_.effects, changes_hosts_file));
}

// A server gets its calls in the order in which they came, and no change overtakes another.
Task<Refusable<>> CallStep::begin() {
  const bool has_work = has_own_beginning();
  session_.beginning.push_back(&call_);
  const ScopeExit leave([this] {
    std::erase(session_.beginning, &call_);
    session_.begun.notify();
  });
  while (is_behind_another()) co_await session_.begun.changed();
  if (!has_work) co_return Refusable<>();
  if (lasting_ == nullptr) co_return co_await keep_effects();
  recorder_->relabel(session_.steps.label(call_.identity.text(),
                                          step_summary(call_, decision_, session_.info.project)));
  co_await cut_step(recorder_);
  co_return Refusable<>();
}

Task<Refusable<>> CallStep::keep_effects() {
  // Only the gate's own tool surely deletes, and at once. Another may move the file instead.
  const Fate of_deleted =
      call_.identity.source() == Source::builtin ? Fate::removed : Fate::written;
  const auto keep = [&](IfUnkept if_unkept) {
    return off_loop(
        Chore::files,
        [recorder = recorder_, effects = decision_.effects, of_deleted, if_unkept] {
          return keep_all(*recorder, effects, of_deleted, if_unkept);
        },
        recorder_.get());
  };
  const state::Recorder::Unkept unkept = co_await keep(IfUnkept::stop);
  if (!unkept) co_return Refusable<>();

  JsonObject arguments;
  arguments.string("program", call_.identity.text())
      .raw("unkept", json_string_array({unkept->path}));
  Call act{.identity = Identity(Source::host, "", "act"),
           .arguments_text = arguments.string("why", unkept->reason).take(),
           .server = call_.server,
           .origin = FromProgram()};
  const Tool going_on{[](const Permit&) { return ready<rpc::Reply>("{}"); }};
  session_.gate.follow();
  const Outcome outcome = co_await run_call(session_, act, going_on);
  if (!outcome) {
    is_announced_ = false;
    co_return std::unexpected(outcome.error());
  }
  co_await keep(IfUnkept::go_on);
  co_return Refusable<>();
}

Future<bool> CallStep::end() {
  std::shared_ptr<state::Recorder> recorder = std::exchange(recorder_, nullptr);
  if (LastingRecorder* lasting = std::exchange(lasting_, nullptr)) {
    if (--lasting->running_calls > 0) return cut_step(nullptr);
    recorder->relabel(lasting->between_calls);
    return cut_step(std::move(recorder));
  }
  if (recorder && is_announced_) std::exchange(recorder, nullptr)->leave_open();
  return finish_step(std::move(recorder));
}

}  // namespace toolgate::gate

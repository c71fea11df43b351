#include "gate/flow/memory.h"

#include <algorithm>

#include "base/async/workers.h"
#include "base/digest.h"
#include "base/text.h"
#include "gate/call/refusals.h"
#include "gate/flow/provenance.h"
#include "state/audit/chain.h"

namespace toolgate::gate {
namespace {

using state::Author;

bool is_from_sandbox(const Call& call) {
  return std::holds_alternative<FromSandbox>(call.origin);
}

// Not the person's own, nor what a server or a program does to carry out a call.
bool is_models_doing(const Call& call) {
  if (is_from_sandbox(call)) {
    return call.server.empty() &&
           (call.identity.name() == "connect" || call.identity.name() == "push");
  }
  return !std::holds_alternative<FromTerminal>(call.origin) &&
         !std::holds_alternative<FromProgram>(call.origin) &&
         call.identity.text() != sampling_identity;
}

bool runs_program(const Call& call, const Decision& decision) {
  return call.server.empty() &&
         (call.identity.source() == Source::plugin || call.identity.text() == shell_identity ||
          std::ranges::count(decision.effects, EffectKind::exec, &JudgedEffect::kind) > 0);
}

// What a subagent reports may be what it has read.
bool is_answered_by_model(const Identity& identity) {
  const std::string name = ascii_lower(identity.name());
  return identity.source() == Source::host &&
         (name.contains("agent") || name.starts_with("task") || name == "workflow" ||
          name == "sendmessage" || name == "wait");
}

// Of what a sandbox does, only where it goes.
std::string chosen_in(const Call& call) {
  if (!is_from_sandbox(call)) return std::string(call.arguments().raw());
  const Json arguments = call.arguments();
  const auto place = arguments[call.identity.name() == "push" ? "remote" : "host"].string();
  return JsonObject().string("host", place.value_or("")).take();
}

std::string label_of(const Call& call, const Decision& decision) {
  const auto reached = std::ranges::find_if(decision.effects, reaches_out);
  return format("{}{} at {} UTC", call.identity.text(),
                reached == decision.effects.end() ? "" : format(" ({})", cut(reached->target, 200)),
                state::audit_timestamp().substr(11, 8));
}

bool has_asked_about(const CallLimit& limit, const Decision& decision) {
  return std::ranges::count(decision.effects, limit.key(), &JudgedEffect::cause) > 0;
}

JudgedEffect ask_about(const PlantedTarget& target, bool has_prompts, const FlowSettings& flow) {
  const bool is_spelled_otherwise =
      !target.shown.empty() && !ascii_lower(target.shown).contains(target.found);
  const bool is_all = ascii_lower(target.shown) == target.found;
  return flow_ask(
      flow, is_all ? target.shown : target.found,
      format("{}it came from the result of {}, which an outsider can write; {}you never wrote it",
             is_spelled_otherwise ? format("written as \"{}\", ", target.shown) : "", target.source,
             has_prompts ? "" : "as far as the gate sees, "));
}

JudgedEffect ask_once(const Call& call, const FlowSettings& flow, std::string reason) {
  const auto host = is_from_sandbox(call) ? call.arguments()["host"].string() : std::nullopt;
  JudgedEffect effect = flow_ask(flow, host.value_or(call.identity.text()), std::move(reason));
  effect.rememberable = host.has_value();  // A program connects again and again.
  return effect;
}

}  // namespace

bool is_checked_for_flow(const Call& call, const Decision& decision, const Policy& policy) {
  return policy.settings().flow.check != FlowCheck::off && is_models_doing(call) &&
         policy.flow_role(call.identity, call.server, decision).is_outward;
}

Memory::Memory(const Gate& gate, MemoryName name) : gate_(gate), name_(std::move(name)) {
  if (name_.text.empty()) {
    name_.text = "own-" + random_hex(8);
  } else if (gate.policy()->settings().looks_back()) {
    hold();  // Others may fill it and leave before this one needs it.
  }
}

const std::string& Memory::share() {
  if (gate_.policy()->settings().looks_back()) hold();
  return name_.text;
}

void Memory::hold() {
  if (!name_.is_lasting && !held_) held_ = gate_.stores().memories.hold(name_.text);
}

Task<std::vector<JudgedEffect>> Memory::judge(const Call& call, const Decision& decision) {
  const std::shared_ptr<const Policy> policy = gate_.policy();
  std::vector<JudgedEffect> effects;
  if (is_checked_for_flow(call, decision, *policy)) effects = co_await judge_flow(call, *policy);
  const std::vector<CallLimit> limits = policy->limits_on(call.identity);
  if (limits.empty()) co_return effects;
  const Result<state::Waits> waits = co_await count(limits, decision, state::Counting::look);
  for (std::size_t at = 0; waits && at < limits.size(); ++at) {
    if (const auto wait = (*waits)[at])
      effects.push_back(limits[at].passed_by(call.identity.text(), *wait));
  }
  co_return effects;
}

Task<std::vector<JudgedEffect>> Memory::judge_flow(const Call& call, const Policy& policy) {
  const FlowSettings& flow = policy.settings().flow;
  hold();
  auto tracing = [&store = gate_.stores().memories, name = name_.text, chosen = chosen_in(call)] {
    return trace(store, name, targets_in(Json::trusted(chosen)));
  };
  Result<Provenance> traced = co_await off_loop(Chore::files, std::move(tracing), this);
  std::vector<JudgedEffect> asks;
  if (!traced) {
    asks.push_back(ask_once(
        call, flow, "what this session has read is not known, since " + traced.error().message));
    co_return asks;
  }
  // Whatever the answer, the model has repeated them.
  if (!traced->planted.empty() && !is_from_sandbox(call))
    std::ignore = co_await take_text(Author::model, "", chosen_in(call));
  for (const PlantedTarget& target : traced->planted) {
    // A program's own choice of a host owes nothing to what the model has read.
    if (target.is_repeated || !is_from_sandbox(call))
      asks.push_back(ask_about(target, traced->has_prompts, flow));
  }
  if (const auto& source = traced->last_untrusted; source && flow.check == FlowCheck::all) {
    asks.push_back(ask_once(
        call, flow,
        format("{} the result of {}, which an outsider can write", flow_reason_for_all, *source)));
  }
  co_return asks;
}

Future<Result<state::Waits>> Memory::count(const std::vector<CallLimit>& limits,
                                           const Decision& decision, state::Counting counting) {
  hold();
  auto counters = mapped(limits, [&](const CallLimit& limit) {
    return state::Counter{limit.key(), limit.calls, limit.per, has_asked_about(limit, decision)};
  });
  return off_loop(
      Chore::files,
      [&gate = gate_, name = name_.text, counters = std::move(counters), counting] {
        return gate.stores().memories.count(gate.workspace().project.key, name, counters, counting);
      },
      this);
}

Task<Refusable<bool>> Memory::admit(const Call& call, const Decision& decision) {
  const std::shared_ptr<const Policy> policy = gate_.policy();
  const auto refusal = [&](const Error& error) {
    return std::unexpected(
        Refusal{format("toolgate refused {}: the policy has it keep track of calls, and {}. {}",
                       call.identity.text(), error.message, who_has_to_fix(gate_.person()))});
  };
  if (const std::vector<CallLimit> limits = policy->limits_on(call.identity); !limits.empty()) {
    const Result<state::Waits> waits = co_await count(limits, decision, state::Counting::count);
    if (!waits) co_return refusal(waits.error());
    for (std::size_t at = 0; at < limits.size(); ++at) {
      if ((*waits)[at] && !has_asked_about(limits[at], decision)) co_return false;
    }
  }
  if (policy->settings().flow.check == FlowCheck::off || !is_models_doing(call)) co_return true;
  // One that asks may yet be turned down at its agent's prompt, and then never end.
  const bool will_end =
      decision.verdict == Verdict::allow || !std::holds_alternative<FromAgentHook>(call.origin);
  Author author = will_end && runs_program(call, decision) ? Author::command_line : Author::model;
  if (is_from_sandbox(call)) author = Author::connection;
  const Result<> taken = co_await take_text(author, "", chosen_in(call));
  if (!taken) co_return refusal(taken.error());
  co_return true;
}

Task<Refusable<>> Memory::take_result(const Call& call, const Decision& decision,
                                      std::string result) {
  const std::shared_ptr<const Policy> policy = gate_.policy();
  if (!is_models_doing(call) || is_from_sandbox(call)) co_return Refusable<>();
  Author author = is_answered_by_model(call.identity) ? Author::model : Author::trusted_tool;
  if (runs_program(call, decision)) author = Author::command_output;
  const bool is_untrusted = policy->flow_role(call.identity, call.server, decision).is_untrusted;
  // So the command that has it, or that prints what a script was given, is an outsider's too.
  if (is_untrusted &&
      (author == Author::command_output || std::holds_alternative<FromScript>(call.origin))) {
    const Result<> noted = co_await take_text(Author::connection, "", "");
    if (!noted) author = Author::outsider;
  }
  if (is_untrusted && author != Author::command_output) author = Author::outsider;
  const Result<> taken = co_await take_text(author, label_of(call, decision), std::move(result));
  if (taken) co_return Refusable<>();
  co_return std::unexpected(
      Refusal{format("{} ran, but toolgate withheld its result: the policy has it keep track of "
                     "what was read, and {}. {}",
                     call.identity.text(), taken.error().message, who_has_to_fix(gate_.person()))});
}

Task<Result<>> Memory::take_text(Author author, std::string label, std::string text) {
  hold();
  auto taking = [&store = gate_.stores().memories, name = name_.text, author,
                 label = std::move(label),
                 text = std::move(text)] { return remember(store, name, author, label, text); };
  co_return co_await off_loop(Chore::files, std::move(taking), this);
}

}  // namespace toolgate::gate

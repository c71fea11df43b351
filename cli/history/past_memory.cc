#include "cli/history/past_memory.h"

#include <algorithm>

namespace toolgate::cli {

Result<> PastMemory::judge_flow(const PastCall& call, const Policy& policy,
                                Decision& decision) const {
  const FlowSettings& flow = policy.settings().flow;
  const bool is_servers_own = call.identity.source() == Source::host && !call.server().empty();
  if (flow.check == FlowCheck::off || is_servers_own ||
      !policy.flow_role(call.identity, "", decision).is_outward)
    return {};
  for (const JudgedEffect& effect : call.further_effects) {
    // One about the whole call was only made by "all".
    if (effect.ground == Ground::flow &&
        (flow.check == FlowCheck::all || !effect.reason.starts_with(flow_reason_for_all)))
      decision.add(flow_ask(flow, effect.target, effect.reason));
  }
  if (!exposed_.contains(call.session) || decision.deciding().ground == Ground::flow) return {};
  if (flow.check == FlowCheck::all) {
    decision.add(
        flow_ask(flow, call.identity.text(), std::string(flow_reason_for_all) + " untrusted text"));
  } else if (call.flow == FlowCheck::off && decision.verdict == Verdict::allow) {
    return fail("the record does not say where its targets came from");
  }
  return {};
}

Result<Decision> PastMemory::judge(const PastCall& call, const Policy& policy, Decision decision) {
  if (decision.verdict == Verdict::deny) return decision;
  for (const JudgedEffect& effect : call.further_effects) {
    if (effect.ground == Ground::secret) decision.add(straying_secret(effect.target));
  }
  const Result<> judged = judge_flow(call, policy, decision);
  const std::vector<CallLimit> limits = policy.limits_on(call.identity);
  const auto times_of = [&](const CallLimit& limit) -> auto& {
    return counted_[format("{} {}", limit.per ? "" : call.session, limit.key())];
  };
  for (const CallLimit& limit : limits) {
    auto& times = times_of(limit);
    while (limit.per && !times.empty() && times.front() + *limit.per <= call.time)
      times.pop_front();
    if (times.size() < limit.calls) continue;
    JudgedEffect effect = limit.passed_by(call.identity.text(), {});
    effect.reason = limit.what_is_reached();  // So that such calls are counted as one change.
    decision.add(std::move(effect));
  }
  if (decision.verdict != Verdict::deny && call.answer != PastAnswer::denied) {
    for (const CallLimit& limit : limits) times_of(limit).push_back(call.time);
    if (policy.flow_role(call.identity, call.server(), decision).is_untrusted)
      exposed_.insert(call.session);
  }
  if (decision.verdict == Verdict::allow) TOOLGATE_CHECK(judged);
  return decision;
}

}  // namespace toolgate::cli

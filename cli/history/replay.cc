#include "cli/history/replay.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/os/files.h"
#include "base/text.h"
#include "cli/common.h"
#include "cli/history/replayer.h"
#include "cli/output.h"

namespace toolgate::cli {
namespace {

// Calls that changed in the same way, for the same effect.
struct ReplayChange {
  Verdict before = Verdict::ask;
  Verdict after = Verdict::ask;
  std::string identity;
  EffectKind kind = EffectKind::tool;
  std::string target;
  std::string agent;
  std::string rule;
  std::string reason;

  auto operator<=>(const ReplayChange&) const = default;
};

struct ReplayCount {
  std::int64_t calls = 0;
  std::int64_t approved = 0;
  std::int64_t denied = 0;

  void add(const PastCall& call) {
    ++calls;
    approved += call.was_approved() ? 1 : 0;
    denied += call.was_denied() ? 1 : 0;
  }
};

struct ReplayReport {
  std::map<ReplayChange, ReplayCount> changes;
  std::map<std::array<std::string, 2>, std::int64_t> skipped;  // By identity and reason.
  ReplayCount all;
  ReplayCount changed;
  ReplayCount not_replayed;
  ReplayCount asking;
  ReplayCount allowed;
};

// For a call that is allowed now, what had held it up.
const JudgedEffect& turning_effect(const Decision& then, const Decision& now) {
  if (now.verdict != Verdict::allow) return now.deciding();
  const auto held = std::ranges::find(then.effects.rbegin(), then.effects.rend(), then.verdict,
                                      &JudgedEffect::verdict);
  const auto same = std::ranges::find_if(now.effects, [&](const JudgedEffect& effect) {
    return held != then.effects.rend() && effect.kind == held->kind &&
           effect.target == held->target;
  });
  return same == now.effects.end() ? now.deciding() : *same;
}

void add_to_report(const PastCall& call, const Result<Decision>& now, ReplayReport& report) {
  report.all.add(call);
  if (!now) {
    report.not_replayed.add(call);
    ++report.skipped[{call.identity.text(), now.error().message}];
    return;
  }
  if (now->verdict == Verdict::ask) report.asking.add(call);
  if (now->verdict == Verdict::allow) report.allowed.add(call);
  if (now->verdict == call.decision.verdict) return;
  report.changed.add(call);
  const JudgedEffect& effect = turning_effect(call.decision, *now);
  const ReplayChange change{call.decision.verdict, now->verdict,  call.identity.text(),
                            effect.kind,           effect.target, call.agent,
                            effect.rule.text(),    effect.reason};
  report.changes[change].add(call);
}

std::string replay_json(const ReplayReport& report) {
  std::vector<std::string> changes;
  changes.reserve(report.changes.size());
  for (const auto& [change, count] : report.changes) {
    changes.push_back(JsonObject()
                          .string("before", name_of(change.before))
                          .string("after", name_of(change.after))
                          .string("identity", change.identity)
                          .raw("agent", change.agent.empty() ? "null" : json_quote(change.agent))
                          .string("kind", name_of(change.kind))
                          .string("target", change.target)
                          .string("rule", change.rule)
                          .string("reason", change.reason)
                          .integer("calls", count.calls)
                          .integer("approved", count.approved)
                          .integer("denied", count.denied)
                          .take());
  }
  std::vector<std::string> skipped;
  skipped.reserve(report.skipped.size());
  for (const auto& [key, calls] : report.skipped) {
    skipped.push_back(JsonObject()
                          .string("identity", key[0])
                          .string("reason", key[1])
                          .integer("calls", calls)
                          .take());
  }
  JsonObject summary;
  summary.integer("calls", report.all.calls).integer("changed", report.changed.calls);
  summary.integer("not_replayed", report.not_replayed.calls);
  summary.integer("approved_but_asking", report.asking.approved);
  summary.integer("denied_but_allowed", report.allowed.denied);
  return JsonObject()
      .raw("changes", json_array(changes))
      .raw("not_replayed", json_array(skipped))
      .raw("summary", summary.take())
      .take();
}

void print_replay(const ReplayReport& report, const std::string& project) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& [change, count] : report.changes) {
    std::string what = change.identity;
    if (change.kind != EffectKind::tool) {
      what += format(" {} {}", name_of(change.kind),
                     is_path(change.kind) ? relative_path(change.target, project) : change.target);
    }
    if (!change.agent.empty()) what += format(" ({})", change.agent);
    if (change.before == Verdict::ask && count.denied > 0)
      what += format(", {} denied when asked", count.denied);
    // What a call names may be long, so it goes where no column follows.
    rows.push_back({std::to_string(count.calls), std::string(name_of(change.before)), "->",
                    std::string(name_of(change.after)), change.rule, what});
  }
  print_table(rows);
  std::vector<std::string> skipped;
  skipped.reserve(report.skipped.size());
  for (const auto& [key, calls] : report.skipped)
    skipped.push_back(format("{}  {}: {}", calls, key[0], key[1]));
  print_section("Cannot be replayed:", skipped);
  if (!rows.empty() || !skipped.empty()) print("");
  print(format("Calls: {} recorded, {} decided otherwise, {} not replayed", report.all.calls,
               report.changed.calls, report.not_replayed.calls));
  print(format("Approved: {}, of which {} would still ask", report.all.approved,
               report.asking.approved));
  print(
      format("Denied: {}, of which {} would be allowed", report.all.denied, report.allowed.denied));
}

}  // namespace

Result<int> replay_command(CommonOptions common, const std::string& file) {
  if (!common.workspace.policy.empty())
    return fail("replay takes one policy, as in `toolgate replay FILE`; leave out --policy");
  common.workspace.policy = file;
  const auto live = load_policy(common.workspace);
  TOOLGATE_CHECK(live);
  const state::Workspace& workspace = (*live)->workspace();

  Replayer replayer(workspace);
  ReplayReport report;
  const std::string& agent = common.workspace.agent;
  const Result<> read = read_past_calls(common, workspace, [&](const PastCall& call) {
    if (agent.empty() || call.agent == agent)
      add_to_report(call, replayer.decide_in_turn(call), report);
  });
  TOOLGATE_CHECK(read);
  common.json ? print_untrusted(replay_json(report)) : print_replay(report, workspace.project.root);
  return 0;
}

}  // namespace toolgate::cli

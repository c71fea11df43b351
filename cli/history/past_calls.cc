#include "cli/history/past_calls.h"

#include <algorithm>
#include <cmath>
#include <ctime>

#include "base/named.h"
#include "base/os/files.h"
#include "cli/common.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "ruleset/engine/path_judge.h"
#include "ruleset/engine/presets.h"
#include "state/audit/audit_reader.h"
#include "state/audit/retention.h"

namespace toolgate::cli {
namespace {

constexpr Names<Verdict, 3> recorded_verdicts{{"allow", "ask", "deny"}};

// A command that picks the same preset and names the same paths.
WrappedServer recorded_server(Json server) {
  WrappedServer wrapped{.name = server["name"].text(), .command = server["paths"].texts()};
  const auto preset = std::ranges::find(presets(), server["preset"].text(), &Preset::name);
  wrapped.command.emplace(wrapped.command.begin(),
                          preset == presets().end() ? "server" : preset->programs.front());
  for (const auto& [section, patterns] : server["allow"].members()) {
    wrapped.policy += format("servers.{}.{}.allow = {}\n", json_quote(wrapped.name),
                             json_quote(section), patterns.raw());
  }
  return wrapped;
}

std::chrono::milliseconds recorded_time(const std::string& text) {
  std::tm parts{};
  const char* fraction = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (fraction == nullptr) return {};
  return std::chrono::milliseconds((timegm(&parts) * 1000) +
                                   std::lround(std::strtod(fraction, nullptr) * 1000));
}

PastAnswer recorded_answer(const std::string& approval) {
  if (approval.empty() || approval == "agent") return PastAnswer::none;
  if (approval == "deny") return PastAnswer::denied;
  return approval == "grant" ? PastAnswer::granted : PastAnswer::approved;
}

std::optional<PastCall> recorded_call(Json record) {
  auto identity = Identity::parse(record["identity"].text());
  const auto verdict = recorded_verdicts.find(record["verdict"].text());
  if (!identity || !verdict || record["arguments"].is_missing()) return std::nullopt;
  PastCall call{.identity = std::move(*identity),
                .agent = record["agent"].text(),
                .folder = record["folder"].text(),
                .is_sandboxed = record["sandboxed"].boolean() == true,
                .arguments = std::string(record["arguments"].raw()),
                .decision = {.verdict = *verdict},
                .answer = recorded_answer(record["approval"].text()),
                .session = record["session"].text(),
                .time = recorded_time(record["time"].text()),
                .flow = flow_check_names.find(record["flow"].text()).value_or(FlowCheck::off),
                .person = {record["user"].text(), record["groups"].texts()}};
  for (const Json effect : record["effects"].elements()) {
    const auto kind = effect_kind_named(effect["kind"].text());
    const auto own_verdict = recorded_verdicts.find(effect["verdict"].text());
    if (!kind || !own_verdict) return std::nullopt;
    if (const auto ground = ground_names.find(effect["ground"].text());
        ground && call.identity.text() != "host::request") {
      call.further_effects.push_back({.target = effect["target"].text(),
                                      .verdict = *own_verdict,
                                      .reason = effect["reason"].text(),
                                      .ground = *ground});
      continue;
    }
    call.decision.effects.push_back(
        {.kind = *kind,
         .target = effect["target"].text(),
         .verdict = *own_verdict,
         .rule = effect["rule"].text() == built_in_rule.text() ? built_in_rule : RuleRef()});
  }
  if (call.decision.effects.empty()) return std::nullopt;
  for (const auto& [folder, entries] : record["folders"].members())
    call.folders[folder] = entries.is_array() ? std::optional(entries.texts()) : std::nullopt;
  return call;
}

}  // namespace

bool PastCall::is_for_contents(const JudgedEffect& effect) const {
  return effect.kind == EffectKind::remove && base_name(effect.target) == folder_contents &&
         folders.contains(parent_path(effect.target));
}

std::string PastCall::server() const {
  if (identity.source() == Source::mcp) return identity.origin();
  return identity.source() == Source::host ? Json::trusted(arguments)["server"].text() : "";
}

Result<> read_past_calls(const CommonOptions& common, const state::Workspace& workspace,
                         const std::function<void(PastCall)>& take) {
  const auto chosen = choose_stores(common, workspace);
  TOOLGATE_CHECK(chosen);
  state::AuditReader reader(chosen->stores.read_trail());
  const Progress progress("reading the audit trail");
  // A session's calls share one, which any of their records may fill in.
  std::map<std::string, std::shared_ptr<PastLaunch>> launches;
  const auto is_wanted = [&](Json record) {
    if ((!chosen->team && record["project"].string() != workspace.project.root) ||
        record["identity"].string() == state::retention_identity ||
        record["identity"].string() == "host::run")
      return false;
    std::shared_ptr<PastLaunch>& launch = launches[record["session"].text()];
    if (!launch) launch = std::make_shared<PastLaunch>();
    if (const Json said = record["launch"]; said.is_object()) {
      *launch = {.folder = said["folder"].text(), .logs = said["logs"].text()};
      if (said["server"].is_object()) launch->wrapped = recorded_server(said["server"]);
    }
    return true;
  };
  std::size_t unreadable = 0;
  reader.read_calls(true, is_wanted, [&](Json record) {
    std::optional<PastCall> call = recorded_call(record);
    if (!call) ++unreadable;
    if (!call) return;
    call->launch = launches.at(call->session);
    take(std::move(*call));
  });
  for (const state::AuditProblem& problem : reader.take_problems()) warn(problem.text);
  if (unreadable > 0) warn(format("records that hold no whole call are left out: {}", unreadable));
  return {};
}

}  // namespace toolgate::cli

#include "cli/undo/session_report.h"

#include <algorithm>
#include <ranges>

#include "base/os/files.h"
#include "base/text.h"
#include "gate/approval/call_subject.h"
#include "state/audit/audit_reader.h"

namespace toolgate::cli {
namespace {

// The acts of an agent's commands have a trail of their own, whose name begins with its session's.
std::string session_of(Json call) {
  const std::string id = call["session"].text();
  return id.substr(0, id.find('-'));
}

void add_call(SessionReport& report, Json call) {
  ReportEvent event{
      .time = visible(call["time"].text()),
      .identity = visible(call["identity"].text()),
      .subject = gate::subject_of_call(call["arguments"], call["effects"], report.project).text,
      .outcome = visible(call["outcome"].text()),
      .answer = visible(call["approval"].text())};
  const bool is_refused = event.outcome == "refused";
  if (report.agent.empty()) report.agent = visible(call["agent"].text());
  for (const Json effect : call["effects"].elements()) {
    const std::string kind = effect["kind"].text();
    const std::string target = visible(effect["target"].text());
    if (!is_refused && kind == "exec")
      ++report.programs[cut(target.substr(0, target.find(' ')), 60)];
    if (!is_refused && kind == "net") ++report.hosts[target];
    const std::string ground = effect["ground"].text();
    if (ground == ground_names[Ground::flow])
      report.misled.push_back(format("{} {}: {} ({})", event.identity, target,
                                     visible(effect["reason"].text()), event.outcome));
    if (is_refused && (event.reason.empty() || !ground.empty()) &&
        effect["verdict"].text() == call["verdict"].text())
      event.reason = visible(format("{}: {}", effect["rule"].text(), effect["reason"].text()));
  }
  report.events.push_back(std::move(event));
}

// A step belongs to the last call of its tool before it.
void add_step(SessionReport& report, const state::Step& step,
              std::map<std::string, bool>& existed) {
  const std::string time = gate::step_time(step);
  auto place = std::ranges::upper_bound(report.events, time, {}, &ReportEvent::time);
  const auto call = std::ranges::find_if(
      std::reverse_iterator(place), report.events.rend(), [&](const ReportEvent& event) {
        return event.identity == step.label.identity && event.outcome != "refused";
      });
  if (call != report.events.rend() && call->step == nullptr) {
    call->step = &step;
  } else {
    report.events.insert(place, {.time = time,
                                 .identity = visible(step.label.identity),
                                 .subject = visible(step.label.summary),
                                 .step = &step});
  }
  for (const state::Change& change : step.changes) {
    if (change.path.contains("/.git/") || change.after.is(state::FileState::Kind::folder) ||
        change.before.state.is(state::FileState::Kind::folder))
      continue;
    const std::string path = visible(relative_path(change.path, report.project));
    const bool was_there = existed.try_emplace(path, change.kind() != "added").first->second;
    const bool is_there = change.kind() != "deleted";
    report.files[path] = !was_there ? "added" : is_there ? "modified" : "deleted";
    if (!was_there && !is_there) report.files.erase(path);
  }
}

std::vector<std::string> counted(const std::map<std::string, std::size_t>& counts) {
  return mapped(counts, [](const auto& each) {
    return each.second == 1 ? each.first : format("{} ({} times)", each.first, each.second);
  });
}

}  // namespace

std::vector<std::pair<std::string_view, std::vector<std::string>>> SessionReport::sections() const {
  constexpr std::size_t most_lines = 100;
  std::vector<std::string> asked;
  std::vector<std::string> refused;
  for (const ReportEvent& event : events) {
    const std::string call = format("{} {}", event.identity, event.subject);
    if (!event.answer.empty() && event.answer != "grant")
      asked.push_back(
          format("{} ({})", call, event.answer == "agent" ? "left to the agent" : event.answer));
    if (event.outcome == "refused") refused.push_back(format("{} ({})", call, event.reason));
  }
  std::vector<std::pair<std::string_view, std::vector<std::string>>> all{
      {"Files changed",
       mapped(files, [](const auto& file) { return format("{:8}  {}", file.second, file.first); })},
      {"Programs run", counted(programs)},
      {"Hosts reached", counted(hosts)},
      {"After untrusted text", misled},
      {"Asked", std::move(asked)},
      {"Refused", std::move(refused)}};
  std::erase_if(all, [](const auto& section) { return section.second.empty(); });
  for (auto& [heading, lines] : all) {
    if (const std::size_t count = lines.size(); count > most_lines) {
      lines.resize(most_lines);
      lines.push_back(format("and {} more", count - most_lines));
    }
  }
  return all;
}

Result<SessionReport> report_on(const std::string& session, const state::Workspace& workspace,
                                const std::vector<state::Step>& steps) {
  SessionReport report{.project = workspace.project.root};
  std::pair<std::string, std::string> latest;  // A time, with its session.
  const auto consider = [&](std::string time, const std::string& each) {
    if (!each.starts_with(session.substr(0, session.find('-')))) return false;
    latest = std::max(latest, {std::move(time), each});
    return true;
  };
  for (const state::Step& step : steps) {
    if (step.label.identity != state::undo_identity || !session.empty())
      consider(gate::step_time(step), step.label.session);
  }
  const std::string& id = latest.second;
  state::AuditReader(state::read_trail_files(workspace.folders.state))
      .read_calls(
          true,
          [&](Json call) {
            return call["project"].text() == report.project &&
                   consider(call["time"].text(), session_of(call));
          },
          [&](Json call) {
            if (session_of(call) == id) add_call(report, call);
          });
  if (latest.first.empty())
    return session.empty() ? fail("no session is recorded for this project")
                           : fail("this project has no session \"{}\"", visible(session));
  report.session = visible(id);
  std::ranges::stable_sort(report.events, {}, &ReportEvent::time);
  std::map<std::string, bool> existed;
  for (const state::Step& step : steps) {
    if (step.label.session == id) add_step(report, step, existed);
  }
  return report;
}

}  // namespace toolgate::cli

// What one session did, gathered from the trail and from its steps. All its text is safe to show.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "gate/history/step_text.h"
#include "state/workspace/workspace.h"

namespace toolgate::cli {

// A call, a step, or both.
struct ReportEvent {
  std::string time;
  std::string identity;
  std::string subject;
  std::string outcome;  // Empty for a step that no call stands for.
  std::string answer;   // If it asked.
  std::string reason;   // If it was refused.
  const state::Step* step = nullptr;
};

struct SessionReport {
  std::string session;
  std::string agent;
  std::string project;
  std::vector<ReportEvent> events;
  std::map<std::string, std::string_view> files;  // What has become of each, in all.
  std::map<std::string, std::size_t> programs;    // With how often.
  std::map<std::string, std::size_t> hosts;
  std::vector<std::string> misled;  // What `[flow]` asked about.

  // A heading and lines for each part that has any.
  std::vector<std::pair<std::string_view, std::vector<std::string>>> sections() const;
};

// With no name, of the project's latest session. The steps must outlive it.
Result<SessionReport> report_on(const std::string& session, const state::Workspace& workspace,
                                const std::vector<state::Step>& steps);

// One page that loads nothing and has no script.
std::string report_page(const SessionReport& report, const gate::StepDiffs& diffs);

}  // namespace toolgate::cli

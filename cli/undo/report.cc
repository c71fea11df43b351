// toolgate report: tells what a session did.
#include "base/os/files.h"
#include "base/text.h"
#include "cli/common.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/undo/session_report.h"
#include "cli/undo/undo.h"
#include "gate/record/steps.h"

namespace toolgate::cli {

Result<int> report_command(const CommonOptions& common, const ReportOptions& options) {
  const auto live = load_policy(common.workspace);
  TOOLGATE_CHECK(live);
  const state::Workspace& workspace = (*live)->workspace();
  const Policy& policy = *(*live)->loaded();
  const std::vector<state::Step> steps = gate::step_store(workspace, policy).steps();
  const Progress progress("reading the audit trail");
  const auto report = report_on(options.session, workspace, steps);
  TOOLGATE_CHECK(report);
  if (!options.html.empty()) {
    TOOLGATE_CHECK(write_file(join_path(workspace.project.working_folder, options.html),
                              report_page(*report, gate::StepDiffs(steps, policy))));
    return 0;
  }
  print(format("Session {}{}, from {}Z to {}Z", report->session,
               report->agent.empty() ? "" : " of " + report->agent,
               report->events.front().time.substr(0, 19),
               report->events.back().time.substr(0, 19)));
  for (const auto& [heading, lines] : report->sections()) print_section(heading, lines);
  return 0;
}

}  // namespace toolgate::cli

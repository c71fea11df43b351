// toolgate log: shows and verifies the audit trail.
#include <algorithm>
#include <chrono>
#include <thread>

#include "base/os/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/output.h"
#include "state/audit/audit_reader.h"
#include "state/audit/retention.h"

namespace toolgate::cli {
namespace {

std::string line_for(Json call) {
  const auto field = [&](std::string_view key) { return call[key].string().value_or(""); };
  std::vector<std::string> touched;
  for (const Json effect : call["effects"].elements()) {
    const std::string kind = effect["kind"].string().value_or("");
    if (kind == "tool") continue;
    const std::string target = effect["target"].string().value_or("");
    touched.push_back(format("  {} {}", kind, relative_path(target, field("project"))));
  }
  if (field("identity") == state::retention_identity) touched.push_back("  " + field("detail"));
  const std::string verdict = visible(field("verdict"));
  return format("{}Z  {}  {}", visible(field("time").substr(0, 19)),
                coloured(format("{:5}", verdict), colour_of(verdict)),
                visible(format("{:9}  {}{}", field("outcome"), field("identity"),
                               cut(join(touched, ""), 200))));
}

// Whether every chain holds.
bool report_problems(state::AuditReader& reader, std::vector<std::string>& texts) {
  bool holds = true;
  for (state::AuditProblem& problem : reader.take_problems()) {
    warn(problem.text);
    holds = holds && !problem.breaks_chain;
    texts.push_back(std::move(problem.text));
  }
  return holds;
}

int verify(state::AuditReader& reader, bool json) {
  reader.verify();
  std::vector<std::string> problems;
  const bool holds = report_problems(reader, problems);
  if (json) {
    print(JsonObject()
              .boolean("intact", holds)
              .integer("records", static_cast<std::int64_t>(reader.record_count()))
              .raw("problems", json_string_array(problems))
              .take());
  } else {
    print(format("{} records, {}", reader.record_count(), holds ? "intact" : "not intact"));
  }
  return holds ? 0 : 1;
}

}  // namespace

Result<int> log_command(const CommonOptions& common, const LogOptions& options) {
  auto workspace = load_workspace(common.workspace);
  TOOLGATE_CHECK(workspace);
  state::AuditReader reader(state::audit_folder(workspace->folders.state));
  if (options.verify) return verify(reader, common.json);

  const state::WorkspaceOptions& chosen = common.workspace;
  const auto is_wanted = [&](Json call) {
    if (call["identity"].string() == state::retention_identity) return true;
    return (chosen.project.empty() || call["project"].string() == workspace->project.root) &&
           (chosen.agent.empty() || call["agent"].string() == chosen.agent);
  };
  while (true) {
    for (const std::string& text : reader.read_calls(!options.follow)) {
      const Json call = Json::trusted(text);
      if (!is_wanted(call)) continue;
      common.json ? print_untrusted(text) : print(line_for(call));
    }
    std::vector<std::string> problems;
    report_problems(reader, problems);
    if (!options.follow) return 0;
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
  }
}

}  // namespace toolgate::cli

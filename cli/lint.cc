// toolgate lint: the rules' own faults, and those that show only against the files.
#include "ruleset/lint/lint.h"

#include <unistd.h>

#include <algorithm>

#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/output.h"

namespace toolgate::cli {
namespace {

// git cannot look into a masked folder.
void find_tracked_masks(const sandbox::Plan& plan, const std::string& project,
                        std::vector<LintFinding>& found) {
  if (project.empty()) return;
  // The repository's own configuration could otherwise name a program to run.
  const std::string listed = output_of({{"git", "-c", "core.fsmonitor=false", "ls-files", "-z"},
                                        environment_avoiding(project),
                                        project})
                                 .value_or("");
  std::vector<std::string_view> tracked = split(listed, '\0');
  std::ranges::sort(tracked);
  for (const sandbox::Mount& mount : plan.mounts) {
    if (mount.kind != sandbox::Mount::Kind::mask || !mount.is_folder ||
        !is_within(mount.path, project))
      continue;
    const std::string name = relative_path(mount.path, project);
    const auto next = std::ranges::lower_bound(tracked, name + '/');
    if (next == tracked.end() || !is_within(*next, name)) continue;
    found.push_back(
        {Severity::warning, mount.rule.text(),
         format("{} is hidden from sandboxes but tracked by git, so git complains in them; "
                "untrack it, or except it with \"!\"",
                visible(name))});
  }
}

void lint_plans(const state::LivePolicy& live, std::vector<LintFinding>& found) {
  const Policy& policy = *live.loaded();
  // What it finds does not depend on what this machine can enforce.
  gate::Planner planner(live.workspace(), {.landlock_abi = 2, .has_seccomp = true});
  std::vector<sandbox::Plan> plans;
  if (auto of_commands = plan_to_show(planner, policy, nullptr)) {
    find_tracked_masks(*of_commands, policy.places().project, found);
    plans.push_back(std::move(*of_commands));
  }
  const std::string& file = live.workspace().options.policy;
  if (file.empty()) return;
  for (const ServerSettings& server : policy.settings().servers) {
    if (auto plan = plan_to_show(planner, policy, &server)) plans.push_back(std::move(*plan));
  }
  if (std::ranges::none_of(plans, [&](const sandbox::Plan& plan) {
        return plan.access_to(parent_path(file)) == sandbox::Access::write;
      }))
    return;
  found.push_back({Severity::warning, relative_path(file, policy.places().project),
                   "a --policy file is trusted as it stands, and a sandbox may write in its "
                   "folder; keep it outside the project"});
}

}  // namespace

Result<int> lint_command(const CommonOptions& common, bool strict) {
  auto live = load_policy(common.workspace);
  TOOLGATE_CHECK(live);
  std::vector<LintFinding> found = lint(*(*live)->loaded(), disk());
  const std::vector<std::string> told = (*live)->notices();
  lint_plans(**live, found);
  // Its walk may have come upon a package's file that is broken.
  for (const std::string& notice : (*live)->notices()) {
    if (std::ranges::count(told, notice) == 0) warn(notice);
  }

  std::vector<std::string> objects;
  for (const auto& [severity, origin, message] : found) {
    objects.push_back(JsonObject()
                          .string("severity", severity_names[severity])
                          .string("origin", origin)
                          .string("message", message)
                          .take());
    if (!common.json)
      print(visible(format("{}: {}: {}", origin, severity_names[severity], message)));
  }
  if (common.json) print(JsonObject().raw("findings", json_array(objects)).take());
  if (!common.json && found.empty() && isatty(STDOUT_FILENO) == 1) print("No findings.");
  return strict && std::ranges::count(found, Severity::danger, &LintFinding::severity) > 0 ? 1 : 0;
}

}  // namespace toolgate::cli

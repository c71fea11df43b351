#include "gate/confine/masks.h"

#include "base/os/files.h"
#include "gate/confine/dotenv.h"
#include "gate/confine/tracked_looks.h"

namespace toolgate::gate {

Planned with_fitted_masks(const sandbox::PathRules& rules, sandbox::PlanRequest request,
                          sandbox::Plan plan) {
  using Kind = sandbox::Mount::Kind;
  std::vector<std::string> secrets = dotenv_secrets(plan);
  const std::string& project = rules.policy().places().project;
  std::vector<sandbox::Mount*> masks;
  std::vector<std::string> paths;
  for (sandbox::Mount& mount : plan.mounts) {
    if (plan.tier() != sandbox::Tier::full || mount.kind != Kind::mask || mount.is_folder ||
        !is_within(mount.path, project))
      continue;
    masks.push_back(&mount);
    paths.push_back(mount.path);
  }
  const TrackedLooks tracked = tracked_looks(paths, project);
  bool has_looks = false;
  for (sandbox::Mount* mask : masks) {
    const bool is_for_command =
        rules.server() == nullptr && is_dotenv(base_name(mask->path)) && !mask->rule.is_built_in();
    if (is_for_command && request.has_real_dotenv) {
      mask->kind = Kind::read_only;
    } else if (const auto found = tracked.find(mask->path); found != tracked.end()) {
      // git would commit a stand-in's text.
      mask->look = found->second;
      has_looks = has_looks || mask->look;
    } else if (is_for_command && plan.is_supervised && !plan.overlay) {
      mask->source = stand_in_for(*mask);
    }
  }
  // A mask's inode and time of change cannot be chosen.
  if (has_looks) {
    plan.add_git_setting("core.checkStat", "minimal");
    plan.add_git_setting("core.trustCtime", "false");
  }
  return {std::move(request), std::move(plan), std::move(secrets)};
}

}  // namespace toolgate::gate

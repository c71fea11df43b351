#include "gate/confine/masks.h"

#include <sys/stat.h>

#include "base/os/files.h"
#include "gate/confine/dotenv.h"
#include "gate/confine/tracked_looks.h"

namespace toolgate::gate {
namespace {

// With no mount, the real file's size shows, and archivers insist on reading just that much.
std::string of_real_size(std::string text, const std::string& path) {
  struct stat real{};
  if (text.empty() || stat(path.c_str(), &real) != 0) return text;
  const auto size = static_cast<std::size_t>(real.st_size);
  constexpr std::string_view mark = sandbox::placeholder_mark;
  for (std::size_t at = 0; text.size() > size && (at = text.find(mark, at)) != std::string::npos;) {
    const std::size_t surplus = std::min(text.size() - size, mark.size() - 1);
    text.erase(at + mark.size() - surplus, surplus);
  }
  text.resize(std::max(size, text.size()), '\n');
  return text;
}

}  // namespace

Planned with_fitted_masks(const sandbox::PathRules& rules, sandbox::PlanRequest request,
                          sandbox::Plan plan) {
  using Kind = sandbox::Mount::Kind;
  std::vector<std::string> secrets = dotenv_secrets(plan);
  const std::string& project = rules.policy().places().project;
  const bool has_mounts = plan.tier() == sandbox::Tier::full;
  std::vector<sandbox::Mount*> masks;
  std::vector<std::string> paths;
  for (sandbox::Mount& mount : plan.mounts) {
    if ((!has_mounts && !plan.is_supervised) || mount.kind != Kind::mask || mount.is_folder ||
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
      if (!has_mounts) plan.landlock.push_back({mask->path, sandbox::Access::read});
    } else if (const auto found = tracked.find(mask->path); found != tracked.end()) {
      // git would commit a stand-in's text.
      if (has_mounts) mask->look = found->second;
      has_looks = has_looks || mask->look;
    } else if (is_for_command && !plan.overlay) {
      mask->source = stand_in_for(*mask);
      if (!has_mounts) mask->source = of_real_size(std::move(mask->source), mask->path);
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

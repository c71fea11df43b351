#include "tools/commands/obstacles.h"

#include <algorithm>

#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"
#include "sandbox/file_plan.h"
#include "tools/commands/command_orders.h"

namespace toolgate::tools {

std::string too_wide_folder_for(const JudgedEffect& effect, const Places& places) {
  if (!changes_path(effect) || is_new_folder(effect)) return "";
  std::string opened =
      effect.kind == EffectKind::remove ? parent_path(effect.target) : effect.target;
  while (!path_exists(opened)) opened = parent_path(opened);
  return is_within(places.home, opened) && opened != "/tmp" ? opened : "";
}

std::optional<std::string> obstacle_to_path(const JudgedEffect& effect, const Places& places,
                                            Level level, bool is_command) {
  const std::string path = visible(effect.target);
  if (!is_command && (is_within(effect.target, "/proc") || is_within(effect.target, "/dev")))
    return format("{} is a device or part of /proc, which no sandbox shares with the host.", path);
  const auto holds = [&](const std::string& folder) { return is_within(effect.target, folder); };
  if (level == Level::lockdown) {
    if (changes_path(effect) && !holds(places.project) &&
        std::ranges::none_of(places.git_folders, holds))
      return format("{} is outside the project, where the level lockdown writes nothing.", path);
    if (is_within(places.home, effect.target))
      return format("the level lockdown does not open all of {}.", path);
  }
  const std::string opened = is_command ? too_wide_folder_for(effect, places) : "";
  if (opened.empty()) return std::nullopt;
  return format("{} takes all of {}, which no command may write. Use the write or delete tool.",
                path, visible(opened));
}

std::optional<std::string> obstacle_to_change(const sandbox::Plan& plan,
                                              const sandbox::OpenedPath& opened,
                                              const Policy& policy) {
  const std::string& project = policy.places().project;
  const bool deletes = opened.effect == EffectKind::remove;
  const auto shown = [&](const std::string& path) { return visible(relative_path(path, project)); };
  const bool exists = disk().kind_of(opened.path) != FileKind::missing;
  if (plan.tier() == sandbox::Tier::landlock && !plan.is_supervised &&
      opened.effect != EffectKind::read && deletes == exists &&
      plan.access_to(sandbox::folder_around(opened, disk())) != sandbox::Access::write) {
    return format(
        "on the landlock tier no command can make or remove {}, since its folder holds closed "
        "paths. Use the write or delete tool, or $TMPDIR.",
        shown(opened.path));
  }
  if (!deletes || !exists || plan.tier() == sandbox::Tier::seccomp) return std::nullopt;
  for (const sandbox::Mount& mount : plan.mounts) {
    // The supervisor can remove a masked file, once a rule has asked about that.
    const bool may_go =
        plan.is_supervised && plan.tier() == sandbox::Tier::full &&
        mount.kind == sandbox::Mount::Kind::mask && !mount.is_folder &&
        !policy.judge_path(EffectKind::remove, mount.path, FileKind::file, "").cause.empty() &&
        policy.judge_path(EffectKind::remove, mount.path, FileKind::file, "").verdict ==
            Verdict::ask;
    if (mount.is_fence && mount.access() != sandbox::Access::write && !may_go &&
        is_within(mount.path, opened.path)) {
      return format(
          "no command can remove or move {}, since the sandbox keeps {} as it is. The delete tool "
          "can remove it.",
          shown(opened.path), shown(mount.path));
    }
  }
  return std::nullopt;
}

}  // namespace toolgate::tools

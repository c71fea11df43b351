#include "sandbox/plan.h"

#include <algorithm>
#include <ranges>

#include "base/os/files.h"

namespace toolgate::sandbox {

Access Mount::access() const {
  if (kind == Kind::writable) return Access::write;
  return kind == Kind::read_only || kind == Kind::generated ? Access::read : Access::none;
}

Access Plan::access_to(const std::string& path) const {
  if (tier() == Tier::seccomp) return Access::write;
  const Mount* mount = tier() == Tier::full || is_supervised ? mount_of(path) : nullptr;
  Access most = mount == nullptr ? Access::none : mount->access();
  if (tier() == Tier::full) return most;
  for (const LandlockRule& rule : landlock) {
    if (is_within(path, rule.path)) most = std::max(most, rule.access);
  }
  return most;
}

void Plan::add_git_setting(std::string_view key, std::string_view value) {
  std::size_t count = 0;
  while (command.environment.contains(format("GIT_CONFIG_KEY_{}", count))) ++count;
  command.environment[format("GIT_CONFIG_KEY_{}", count)] = key;
  command.environment[format("GIT_CONFIG_VALUE_{}", count)] = value;
  command.environment["GIT_CONFIG_COUNT"] = std::to_string(count + 1);
}

const Mount* Plan::mount_of(const std::string& path) const {
  const auto found = std::ranges::find_if(mounts | std::views::reverse, [&](const Mount& mount) {
    return is_within(path, mount.path);
  });
  return found == mounts.rend() ? nullptr : &*found;
}

}  // namespace toolgate::sandbox

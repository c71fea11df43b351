#include "sandbox/linux/layout.h"

#include <algorithm>

#include "base/os/files.h"

namespace toolgate::sandbox {
namespace {

using Kind = Mount::Kind;

Mount mount_for(const std::string& path, const Region& region, const PathRules& rules) {
  constexpr std::array kinds{Kind::mask, Kind::read_only, Kind::writable};
  Mount mount{.kind = kinds.at(std::to_underlying(region.access)),
              .path = path,
              .is_folder = region.kind == FileKind::folder,
              .is_fence = region.access < region.around};
  if (!mount.is_fence) return mount;
  const JudgedEffect closing = rules.judge(
      mount.kind == Kind::mask ? EffectKind::read : EffectKind::write, path, region.kind);
  const bool says_why =
      closing.verdict != Verdict::allow && (!closing.cause.empty() || !region.is_guarded);
  mount.rule = says_why ? closing.rule : built_in_rule;
  mount.reason = says_why
                     ? closing.reason
                     : "it is the system's secret, runs outside the sandbox, or cannot be listed";
  return mount;
}

// Whether the path would be closed under any folder, so that renaming its own frees nothing.
bool is_closed_by_its_name(const std::string& path, const Region& region, const PathRules& rules) {
  if (region.is_guarded) return false;
  const std::string elsewhere =
      join_path(join_path(rules.policy().places().project, "\x01"), base_name(path));
  const Stance moved = rules.stance(elsewhere, region.kind);
  return is_by_rule(region.access == Access::none ? moved.read : moved.write);
}

// A mount point cannot be renamed, so `mv .git x; cp -r x .git` does not free the hooks.
void pin_folders_above(const std::string& path, MountTree& mounts) {
  for (std::string folder = parent_path(path); !mounts.contains(folder);
       folder = parent_path(folder)) {
    mounts[folder] = {.kind = Kind::writable, .path = folder, .is_fence = true};
  }
}

// The usual place, unless the policy opens the host's folder there.
std::string place_for(const std::string& usual, std::string_view spare, const AccessMap& map) {
  const bool is_taken = usual == "/" || std::ranges::any_of(map.regions, [&](const auto& region) {
                          return is_within(usual, region.first) && region.second.by_policy;
                        });
  return is_taken ? join_path(own_folder, spare) : usual;
}

// Writing beside the project must fail, and not seem to work in a folder that only leads to it.
// Dot folders in home stay writable, since toolchains keep their caches there.
void seal_way_to(const std::string& path, MountTree& mounts) {
  const Mount* around = mount_around(mounts, path);
  if (around == nullptr || (around->kind != Kind::scratch && around->kind != Kind::home)) return;
  const std::string first = path.substr(0, path.find('/', around->path.size() + 1));
  if (around->kind == Kind::home && base_name(first).starts_with('.')) return;
  mounts.try_emplace(first, Mount{.kind = Kind::empty, .path = first});
}

void open_narrowly(const std::string& path, Access wanted, const AccessMap& map,
                   const Filesystem& files, std::vector<LandlockRule>& landlock) {
  if (map.access_to(path) < wanted) return;
  bool holds_closed = false;
  for (auto below = map.regions.upper_bound(path);
       !holds_closed && below != map.regions.end() && is_within(below->first, path); ++below) {
    holds_closed = below->second.access < wanted;
  }
  if (!holds_closed) {
    landlock.push_back({path, wanted});
    return;
  }
  if (wanted == Access::read) landlock.push_back({path, Access::none});
  for (const auto& [name, kind] : files.list(path).value_or(std::vector<FolderEntry>())) {
    if (kind != FileKind::symlink)
      open_narrowly(join_path(path, name), wanted, map, files, landlock);
  }
}

}  // namespace

Mount* mount_around(MountTree& tree, std::string path) {
  while ((path = parent_path(path)) != "/") {
    if (const auto found = tree.find(path); found != tree.end()) return &found->second;
  }
  return nullptr;
}

Layout lay_out(const LayoutRequest& request) {
  const AccessMap& map = request.map;
  MountTree mounts;
  for (const auto& [path, region] : map.regions) {
    mounts[path] = mount_for(path, region, request.rules);
    if (region.around == Access::write && !is_closed_by_its_name(path, region, request.rules)) {
      pin_folders_above(path, mounts);
    }
  }
  Layout layout{.home = place_for(request.rules.policy().places().home, "home", map),
                .temporary = place_for("/tmp", "tmp", map)};
  mounts[layout.home] = {.kind = Kind::home, .path = layout.home, .source = request.private_home};
  mounts.try_emplace(layout.temporary, Mount{.kind = Kind::scratch, .path = layout.temporary});
  for (const auto& [path, target] : request.essentials.links) {
    if (map.access_to(parent_path(path)) == Access::none && !mounts.contains(path)) {
      mounts[path] = {.kind = Kind::symlink, .path = path, .source = target, .is_folder = false};
    }
  }
  const std::string& cwd = request.cwd;
  if (cwd != "/" && map.access_to(cwd) == Access::none) {
    Mount& place = mounts.try_emplace(cwd, Mount{.kind = Kind::empty, .path = cwd}).first->second;
    if (place.kind == Kind::mask) place.kind = Kind::empty;
  }

  for (const std::string& path : request.data_paths) {
    const Mount* around = mount_around(mounts, path);
    if (around != nullptr && around->kind == Kind::home)
      mounts.try_emplace(path, Mount{.kind = Kind::empty, .path = path});
  }
  for (const auto& [path, mount] : MountTree(mounts)) seal_way_to(path, mounts);
  for (auto& [path, mount] : mounts) {
    Mount* around = mount_around(mounts, path);
    if (around != nullptr && around->kind == Kind::mask) around->kind = Kind::empty;
    mount.on_host = around != nullptr && around->access() != Access::none;
  }
  for (auto& [path, mount] : mounts) layout.mounts.push_back(std::move(mount));
  return layout;
}

std::vector<LandlockRule> landlock_behind(const std::vector<Mount>& mounts) {
  std::vector<LandlockRule> landlock{
      {"/", Access::none}, {"/proc", Access::read}, {std::string(own_folder), Access::read}};
  for (const char* device :
       {"null", "zero", "full", "random", "urandom", "tty", "console", "pts", "shm"})
    landlock.push_back({join_path("/dev", device), Access::write});
  for (const Mount& mount : mounts) {
    const Access access = mount.is_private() ? Access::write : mount.access();
    if (access != Access::none && !mount.is_fence) landlock.push_back({mount.path, access});
  }
  return landlock;
}

std::vector<LandlockRule> landlock_alone(const AccessMap& map, const Filesystem& files) {
  std::vector<LandlockRule> landlock{
      {"/proc", Access::read}, {"/dev/random", Access::read}, {"/dev/urandom", Access::read}};
  for (const char* device : {"/dev/null", "/dev/zero", "/dev/full", "/dev/tty"})
    landlock.push_back({device, Access::write});
  for (const auto& [path, region] : map.regions) {
    for (const Access wanted : {Access::read, Access::write}) {
      if (region.around < wanted && region.kind != FileKind::symlink)
        open_narrowly(path, wanted, map, files, landlock);
    }
  }
  return landlock;
}

}  // namespace toolgate::sandbox

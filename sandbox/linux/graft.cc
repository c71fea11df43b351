#include "sandbox/linux/graft.h"

#include "base/os/files.h"
#include "base/text.h"
#include "sandbox/linux/layout.h"

namespace toolgate::sandbox {
namespace {

// What only took away from the host's folder at that place has nothing left to close.
void clear_for_private_folder(MountTree& tree, const std::string& folder) {
  std::vector<std::string> spent;
  for (auto each = tree.upper_bound(folder); each != tree.end() && is_within(each->first, folder);
       ++each) {
    const Mount* around = mount_around(tree, each->first);
    if (each->second.is_fence && (around == nullptr || is_within(folder, around->path)))
      spent.push_back(each->first);
  }
  for (const std::string& path : spent) tree.erase(path);
}

void copy_fences(const Plan& plan, const Mount& graft, MountTree& tree) {
  for (Mount inner : plan.mounts) {
    if (inner.path == graft.source || !is_within(inner.path, graft.source) ||
        inner.kind == Mount::Kind::symlink)
      continue;
    if (inner.access() != Access::none) {
      inner.kind = Mount::Kind::read_only;
      inner.source = inner.path;
    }
    inner.path = graft.path + inner.path.substr(graft.source.size());
    tree[inner.path] = inner;
  }
}

}  // namespace

Result<> graft_onto(Plan& plan, const std::vector<Mount>& grafts, const Filesystem& files) {
  MountTree tree;
  for (const Mount& mount : plan.mounts) tree[mount.path] = mount;
  for (const Mount& graft : grafts) {
    const Mount* around = mount_around(tree, graft.path);
    if (around != nullptr && around->access() != Access::none &&
        files.kind_of(graft.path) != (graft.is_folder ? FileKind::folder : FileKind::file)) {
      return fail("{} is missing or a symlink, in a folder that the policy opens; create it first",
                  visible(graft.path));
    }
    if (graft.kind == Mount::Kind::home) {
      clear_for_private_folder(tree, graft.path);
      plan.landlock.push_back({graft.path, Access::write});
    } else {
      std::erase_if(tree, [&](const auto& each) { return is_within(each.first, graft.path); });
    }
    tree[graft.path] = graft;
    if (graft.kind == Mount::Kind::read_only) copy_fences(plan, graft, tree);
  }
  plan.mounts.clear();
  for (auto& [path, mount] : tree) {
    const Mount* around = mount_around(tree, path);
    mount.on_host = around != nullptr && around->access() != Access::none;
    plan.mounts.push_back(mount);
  }
  return {};
}

}  // namespace toolgate::sandbox

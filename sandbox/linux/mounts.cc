#include "sandbox/linux/mounts.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <initializer_list>

#include "base/os/fd.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::sandbox {
namespace {

using Kind = Mount::Kind;
using Option = std::pair<const char*, const char*>;

constexpr unsigned inert = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;

// Plans hold resolved paths, so a symlink on the way was put there after the plan was made.
Fd open_path(int root, const std::string& path) {
  return open_resolving(root, root == AT_FDCWD ? path : "." + path, O_PATH | O_NOFOLLOW,
                        RESOLVE_NO_SYMLINKS);
}

bool restrict(const Fd& mount, unsigned attributes, unsigned flags = 0) {
  mount_attr change{.attr_set = attributes};
  return mount_setattr(mount.get(), "", AT_EMPTY_PATH | flags, &change, sizeof change) == 0;
}

// Each of these is invalid on failure, with errno set.
Fd copy_of(const Fd& source, unsigned attributes) {
  if (!source) return {};
  Fd copy(open_tree(source.get(), "",
                    OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE));
  return copy&& restrict(copy, attributes, AT_RECURSIVE) ? std::move(copy) : Fd();
}

Fd new_filesystem(const char* type, std::initializer_list<Option> options,
                  unsigned attributes = inert) {
  const Fd context(fsopen(type, FSOPEN_CLOEXEC));
  if (!context) return {};
  for (const auto& [key, value] : options) {
    if (fsconfig(context.get(), FSCONFIG_SET_STRING, key, value, 0) != 0) return {};
  }
  if (fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0) return {};
  return Fd(fsmount(context.get(), FSMOUNT_CLOEXEC, attributes));
}

Fd new_proc(bool shows_all = false) {
  // Read-only, since root could otherwise write /proc/sys with no capability at all.
  return new_filesystem("proc", {{"hidepid", shows_all ? "off" : "ptraceable"}},
                        inert | MOUNT_ATTR_NOEXEC | MOUNT_ATTR_RDONLY);
}

bool attach(const Fd& mount, const Fd& place) {
  return mount && place &&
         move_mount(mount.get(), "", place.get(), "",
                    MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0;
}

Fd new_mask(int root, bool is_folder) {
  const std::string path = join_path(own_folder, is_folder ? "closed-folder" : "closed-file");
  return copy_of(open_path(root, path), inert | MOUNT_ATTR_RDONLY);
}

unsigned attributes_of(const Mount& mount) {
  // A device that the policy names for writing is there to be used.
  if (mount.kind == Kind::writable && !mount.is_folder && is_within(mount.path, "/dev"))
    return MOUNT_ATTR_NOSUID | MOUNT_ATTR_RDONLY;
  return mount.kind == Kind::read_only ? inert | MOUNT_ATTR_RDONLY : inert;
}

bool is_directory(const Fd& fd) {
  struct stat status{};
  return fstat(fd.get(), &status) == 0 && S_ISDIR(status.st_mode);
}

// In the new root, or in a private home or /tmp. There an earlier sandbox may have left anything,
// and another may be making the same place, which it would lose if that were removed.
Fd make_place(int root, const std::string& path, bool is_folder) {
  if (Fd found = open_path(root, path); found && is_directory(found) == is_folder) return found;
  const Fd parent = make_place(root, parent_path(path), true);
  if (!parent) return {};
  const std::string name(base_name(path));
  // Each way of removing fails on the kind that is wanted.
  unlinkat(parent.get(), name.c_str(), is_folder ? 0 : AT_REMOVEDIR);
  if (is_folder ? mkdirat(parent.get(), name.c_str(), 0755) != 0
                : mknodat(parent.get(), name.c_str(), S_IFREG | 0644, 0) != 0) {
    if (errno != EEXIST) return {};
  }
  return open_path(root, path);
}

bool make_symlink(int root, const std::string& path, const std::string& target) {
  const Fd parent = make_place(root, parent_path(path), true);
  const std::string name(base_name(path));
  if (!parent) return false;
  std::string present(target.size() + 1, '\0');
  if (readlinkat(parent.get(), name.c_str(), present.data(), present.size()) ==
          std::ssize(target) &&
      present.starts_with(target))
    return true;
  unlinkat(parent.get(), name.c_str(), 0);
  return symlinkat(target.c_str(), parent.get(), name.c_str()) == 0 || errno == EEXIST;
}

class RootBuilder {
 public:
  Result<> build(const Plan& plan, const std::string& terminal) {
    if (mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0)
      return fail_errno("cannot mount");
    if (plan.overlay) TOOLGATE_CHECK(mount_overlay(*plan.overlay));
    // On top of "/" it hides nothing: absolute paths still start at the root below.
    root_ = new_filesystem("tmpfs", {{"mode", "755"}});
    if (!attach(root_, open_path(AT_FDCWD, "/"))) return fail_errno("cannot mount a new root");
    if (!add_own_files(plan)) return fail_errno(format("cannot make {}", own_folder));
    if (!add_devices(terminal)) return fail_errno("cannot make /dev");
    if (!attach(new_proc(plan.shares_processes), place("/proc", true)))
      return fail_errno("cannot mount /proc");
    for (const Mount& each : plan.mounts) {
      if (!add(each, plan.is_supervised))
        return fail_errno(format("cannot mount {}", visible(each.path)));
    }
    for (const Fd& folder : to_seal_) {
      if (!restrict(folder, MOUNT_ATTR_RDONLY)) return fail_errno("cannot seal a folder");
    }
    if (!restrict(root_, MOUNT_ATTR_RDONLY) || fchdir(root_.get()) != 0 ||
        syscall(SYS_pivot_root, ".", ".") != 0 || umount2(".", MNT_DETACH) != 0 ||
        chdir("/") != 0) {
      return fail_errno("cannot enter the new root");
    }
    return {};
  }

 private:
  Fd place(const std::string& path, bool is_folder) const {
    return make_place(root_.get(), path, is_folder);
  }

  // Over the project in this namespace alone, so that every bind from it goes through the overlay.
  static Result<> mount_overlay(const Overlay& overlay) {
    const Fd lower = open_path(AT_FDCWD, overlay.folder);
    const Fd upper = open_path(AT_FDCWD, overlay.upper);
    const Fd work = open_path(AT_FDCWD, overlay.work);
    const std::string options = format("userxattr,lowerdir={0}{1},upperdir={0}{2},workdir={0}{3}",
                                       "/proc/self/fd/", lower.get(), upper.get(), work.get());
    if (mount("overlay", overlay.folder.c_str(), "overlay", 0, options.c_str()) == 0) return {};
    return fail_errno("--stage cannot mount an overlay on the project");
  }

  bool write_own_file(std::string_view path, const std::string& text) const {
    const Fd file(
        openat(root_.get(), format(".{}", path).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0444));
    return file && write_all(file.get(), text);
  }

  bool add_own_files(const Plan& plan) const {
    const Fd folder = place(std::string(own_folder), true);
    return write_own_file(git_excludes_path, plan.git_excludes + plan.git_excludes_of_protected) &&
           write_own_file(git_excludes_for_adding, plan.git_excludes) &&
           mkdirat(folder.get(), "closed-folder", 0) == 0 &&
           mknodat(folder.get(), "closed-file", S_IFREG, 0) == 0;
  }

  bool add_device(const std::string& source, const std::string& path) const {
    return attach(copy_of(open_path(AT_FDCWD, source), MOUNT_ATTR_NOSUID | MOUNT_ATTR_RDONLY),
                  place(path, false));
  }

  bool add_devices(const std::string& terminal) const {
    for (const char* path :
         {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}) {
      if (!add_device(path, path)) return false;
    }
    for (const auto& [path, target] :
         {Option{"/dev/fd", "/proc/self/fd"}, Option{"/dev/stdin", "fd/0"},
          Option{"/dev/stdout", "fd/1"}, Option{"/dev/stderr", "fd/2"},
          Option{"/dev/ptmx", "pts/ptmx"}}) {
      if (!make_symlink(root_.get(), path, target)) return false;
    }
    // The terminal needs a name inside, and its own belongs to the host's /dev/pts.
    return (terminal.empty() || add_device(terminal, "/dev/console")) &&
           attach(new_filesystem("devpts", {{"ptmxmode", "666"}}, MOUNT_ATTR_NOSUID),
                  place("/dev/pts", true)) &&
           attach(new_filesystem("tmpfs", {}), place("/dev/shm", true)) &&
           make_symlink(root_.get(), std::string(git_excludes_link),
                        std::string(git_excludes_path));
  }

  // The supervisor tells by a stand-in's time whether it was read, which a read-only mount would
  // not record. Landlock holds it then.
  Fd new_own_mask(const Mount& mask, bool is_supervised) {
    const std::string path = format("{}/{}-mask", own_folder, ++generated_);
    const Fd file(openat(root_.get(), ("." + path).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0));
    const TrackedLook look =
        mask.look.value_or(TrackedLook{.size = std::ssize(mask.source), .seconds = time(nullptr)});
    const std::array<timespec, 2> times{{{.tv_sec = 0}, {.tv_sec = look.seconds}}};
    const mode_t mode = mask.is_stand_in() ? stand_in_mode : look.is_executable ? S_IXUSR : 0;
    if (!write_all(file.get(), mask.source) || ftruncate(file.get(), look.size) != 0 ||
        fchmod(file.get(), mode) != 0 || futimens(file.get(), times.data()) != 0)
      return {};
    return copy_of(open_path(root_.get(), path),
                   inert | (mask.is_stand_in() && is_supervised ? 0 : MOUNT_ATTR_RDONLY));
  }

  // What vanished since the plan was made needs no mount.
  bool add(const Mount& each, bool is_supervised) {
    if (each.kind == Kind::symlink)
      return each.on_host || make_symlink(root_.get(), each.path, each.source);
    const Fd target =
        each.on_host ? open_path(root_.get(), each.path) : place(each.path, each.is_folder);
    if (!target) return each.on_host && errno == ENOENT;
    Fd made;
    if (each.kind == Kind::mask && !is_directory(target) && (each.is_stand_in() || each.look)) {
      made = new_own_mask(each, is_supervised);
    } else if (each.kind == Kind::mask) {
      made = new_mask(root_.get(), is_directory(target));
    } else if (each.kind == Kind::generated) {
      const std::string path = format("{}/{}-{}", own_folder, ++generated_, base_name(each.path));
      if (write_own_file(path, each.source))
        made = copy_of(open_path(root_.get(), path), inert | MOUNT_ATTR_RDONLY);
    } else if (each.kind == Kind::empty || (each.kind == Kind::scratch && each.source.empty())) {
      made = new_filesystem("tmpfs", {{"mode", each.kind == Kind::empty ? "755" : "1777"}});
    } else {
      made = copy_of(open_path(AT_FDCWD, each.source.empty() ? each.path : each.source),
                     attributes_of(each));
      if (!made && errno == ENOENT && each.source.empty()) return true;
    }
    if (!attach(made, target)) return false;
    if (each.kind == Kind::empty) to_seal_.push_back(std::move(made));
    return true;
  }

  Fd root_;
  std::vector<Fd> to_seal_;
  int generated_ = 0;
};

bool is_mount_point(const Fd& place) {
  struct statx status{};
  return statx(place.get(), "", AT_EMPTY_PATH, 0, &status) == 0 &&
         (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

Result<> restore_fence(const Mount& each) {
  const Fd place = open_path(AT_FDCWD, each.path);
  if (place ? is_mount_point(place) : errno == ENOENT) return {};
  if (!each.is_fence || each.kind == Kind::empty)
    return fail("{} was replaced", visible(each.path));
  const Fd fence = each.kind == Kind::mask ? new_mask(AT_FDCWD, is_directory(place))
                                           : copy_of(place, attributes_of(each));
  if (!attach(fence, place) && errno != ENOENT)
    return fail_errno(format("cannot close {}", visible(each.path)));
  return {};
}

}  // namespace

Result<> enter_new_root(const Plan& plan, const std::string& terminal) {
  return RootBuilder().build(plan, terminal);
}

Result<> restore_fences(const std::vector<Mount>& mounts) {
  Result<> restored;
  for (const Mount& each : mounts) {
    const Result<> one = restore_fence(each);
    if (restored) restored = one;
  }
  return restored;
}

Result<> try_mounting() {
  if (!new_filesystem("tmpfs", {})) return fail_errno("cannot mount in a user namespace");
  if (!new_proc()) return fail_errno("cannot mount /proc in a user namespace");
  return {};
}

}  // namespace toolgate::sandbox

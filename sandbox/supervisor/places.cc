#include "sandbox/supervisor/places.h"

#include <linux/limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ranges>

#include "base/os/files.h"
#include "ruleset/engine/path.h"

namespace toolgate::sandbox {
namespace {

constexpr int most_links = 40;  // The kernel's own limit.
constexpr unsigned wanted_status = STATX_BASIC_STATS | STATX_BTIME | STATX_MNT_ID;

Tried<std::string> link_text(int folder, const std::string& name) {
  std::array<char, PATH_MAX> text;
  const ssize_t size = readlinkat(folder, name.c_str(), text.data(), text.size());
  if (size < 0) return std::unexpected(errno);
  return std::string(text.data(), static_cast<std::size_t>(size));
}

std::string without_last_slashes(const std::string& name) {
  return name.substr(0, name.find_last_not_of('/') + 1);
}

// The folder's part, which may be empty, and the last name with its slashes.
std::pair<std::string, std::string> split_path(const std::string& path) {
  const std::size_t end = path.find_last_not_of('/');
  if (end == std::string::npos) return {"/", "."};
  const std::size_t start = path.rfind('/', end) + 1;
  return {path.substr(0, start), path.substr(start)};
}

Tried<Place> place_below(int root, const std::string& path) {
  auto [folder, name] = split_path(path);
  Place place{
      .folder = open_plainly(root, root == AT_FDCWD ? folder : "." + folder, O_PATH | O_DIRECTORY),
      .name = std::move(name),
      .path = path};
  if (!place.folder) return std::unexpected(errno);
  const struct statx around = status_of(place.folder);
  place.folder_inode = around.stx_ino;
  place.mount = around.stx_mnt_id;
  place.look();
  return place;
}

}  // namespace

struct statx status_of(const Fd& file) {
  struct statx status{};
  statx(file.get(), "", AT_EMPTY_PATH, wanted_status, &status);
  return status;
}

FileKind Place::kind() const {
  if (!exists()) return FileKind::missing;
  return has_type(S_IFDIR)   ? FileKind::folder
         : has_type(S_IFLNK) ? FileKind::symlink
                             : FileKind::file;
}

bool Place::is_mount_point() const {
  return exists() && (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

std::string Place::way() const {
  return join_path(folder.way(), without_last_slashes(name));
}

void Place::look() {
  const int flags = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH;
  absence =
      statx(folder.get(), without_last_slashes(name).c_str(), flags, wanted_status, &status) == 0
          ? 0
          : errno;
}

Fd open_plainly(int folder, const std::string& path, unsigned flags, unsigned mode) {
  return open_resolving(folder, path, flags, RESOLVE_NO_SYMLINKS, mode);
}

Tried<Place> place_on_host(const std::string& path) {
  return place_below(AT_FDCWD, path);
}

// The kernel takes each stretch that has no symlink. It would follow one from this process's root,
// and /proc/self to this process.
class PlaceFinder::Walk {
 public:
  Walk(Paused& paused, const Fd& root, bool stays_in_root)
      : paused_(paused), root_(root), stays_in_root_(stays_in_root) {}

  Tried<Place> to_place(Fd from, const std::string& path, LastLink last_link) {
    auto [way, name] = split_path(path);
    if (last_link == LastLink::followed_to_create && name.ends_with('/')) {
      const Tried<Fd> around = to_folder(std::move(from), way + '.');
      return std::unexpected(around ? EISDIR : around.error());
    }
    if (last_link != LastLink::kept && (name.ends_with('/') || name == "..")) {
      way = path;
      name.clear();
    }
    auto folder = to_folder(std::move(from), way);
    if (!folder) return std::unexpected(folder.error());
    Place place{.folder = std::move(*folder), .name = std::move(name)};
    place.look();
    if (place.absence == EACCES) return std::unexpected(EACCES);
    if (last_link == LastLink::kept || !place.has_type(S_IFLNK)) return place;
    return follow(std::move(place), last_link);
  }

 private:
  Tried<Fd> to_folder(Fd from, const std::string& way) {
    std::string rest = way.substr(std::min(way.find_first_not_of('/'), way.size()));
    const int start = way.starts_with('/') ? root_.get() : from.get();
    if (rest.empty()) return way.empty() ? std::move(from) : Fd::duplicate(start);
    if (!stays_in_root_) {
      Fd folder = open_plainly(start, rest, O_PATH | O_DIRECTORY);
      if (folder) return folder;
      if (errno != ELOOP) return std::unexpected(errno);
    }
    Fd at = Fd::duplicate(start);
    for (const std::string_view name : path_names(rest)) {
      if (name == ".." && is_root(at)) continue;
      Place step{.folder = std::move(at), .name = std::string(name)};
      step.look();
      const auto next = step.has_type(S_IFLNK) ? follow(std::move(step)) : std::move(step);
      if (!next) return std::unexpected(next.error());
      at = next->name.empty() ? Fd::duplicate(next->folder.get())
                              : open_plainly(next->folder.get(), next->name, O_PATH | O_DIRECTORY);
      if (!at) return std::unexpected(errno);
    }
    return at;
  }

  Tried<Place> follow(Place link, LastLink last_link = LastLink::followed) {
    if (++links_ > most_links) return std::unexpected(ELOOP);
    struct statfs system{};
    const bool is_in_proc =
        fstatfs(link.folder.get(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
    Tried<std::string> text;
    if (is_in_proc && link.name == "self") {
      text = paused_.inner_id("NStgid");
    } else if (is_in_proc && link.name == "thread-self") {
      text = format("{}/task/{}", paused_.inner_id("NStgid"), paused_.inner_id("NSpid"));
    } else if (is_in_proc) {
      Place file{.folder = Fd(openat(link.folder.get(), link.name.c_str(), O_PATH | O_CLOEXEC))};
      if (!file.folder) return std::unexpected(errno);
      file.look();
      return file;
    } else {
      text = link_text(link.folder.get(), link.name);
    }
    if (!text || text->empty()) return std::unexpected(text ? ENOENT : text.error());
    return to_place(std::move(link.folder), *text, last_link);
  }

  bool is_root(const Fd& folder) const {
    const struct statx here = status_of(folder);
    const struct statx root = status_of(root_);
    return here.stx_mnt_id == root.stx_mnt_id && here.stx_ino == root.stx_ino;
  }

  Paused& paused_;
  const Fd& root_;
  bool stays_in_root_;
  int links_ = 0;
};

PlaceFinder::PlaceFinder(const Plan& plan, Fd root)
    : plan_(plan),
      root_(std::move(root)),
      own_descriptors_(open("/proc/self/fd", O_PATH | O_CLOEXEC)) {
  if (plan.tier() != Tier::full) {
    fences_ = Fences(plan.mounts);
    return;
  }
  std::vector<std::string> own{"/dev/shm", "/dev/pts"};
  for (const Mount& mount : plan.mounts | std::views::reverse) {
    if (!mount.is_fence) openings_.push_back(&mount);
    if (mount.is_private()) own.push_back(mount.path);
  }
  // By their ids, since a private folder can be renamed with a mount of the host's in it.
  for (const std::string& path : own)
    own_mounts_.insert(status_of(open_plainly(root_.get(), "." + path, O_PATH)).stx_mnt_id);
}

Tried<Place> PlaceFinder::find(Paused& paused, const Operand& operand, LastLink last_link,
                               std::uint64_t resolve) {
  const bool has_own_root = (resolve & (RESOLVE_IN_ROOT | RESOLVE_BENEATH)) != 0;
  const bool is_absolute = operand.path.starts_with('/') && !has_own_root;
  Tried<Fd> start = is_absolute ? Fd() : paused.open_descriptor(operand.descriptor);
  if (!start) return std::unexpected(start.error());
  if (resolve != 0) {
    if (!open_resolving((is_absolute ? root_ : *start).get(), operand.path,
                        O_PATH | (last_link == LastLink::kept ? O_NOFOLLOW : 0U),
                        resolve | (is_absolute ? RESOLVE_IN_ROOT : 0U)) &&
        (errno == ELOOP || errno == EXDEV))
      return std::unexpected(errno);
  }
  const Fd own_root = has_own_root ? Fd::duplicate(start->get()) : Fd();
  Tried<Place> place;
  if (operand.path.empty()) {
    place->folder = std::move(*start);
    place->look();
  } else {
    place = Walk(paused, has_own_root ? own_root : root_, has_own_root)
                .to_place(std::move(*start), operand.path, last_link);
  }
  if (place) describe(*place);
  return place;
}

Tried<Place> PlaceFinder::find(const std::string& path) {
  return place_below(root_.get(), path);
}

void PlaceFinder::describe(Place& place) {
  const struct statx around = place.name.empty() ? place.status : status_of(place.folder);
  place.folder_inode = around.stx_ino;
  place.mount = around.stx_mnt_id;
  const std::string path =
      link_text(own_descriptors_.get(), std::to_string(place.folder.get())).value_or("");
  if (!path.starts_with('/')) return;
  // A descriptor that the program was given may lead to the host's own mounts.
  if (!known_mounts_.contains(place.mount)) {
    std::string there = path;
    if (around.stx_nlink == 0) there = parent_path(path);
    if (status_of(open_plainly(root_.get(), "." + there, O_PATH | O_NOFOLLOW)).stx_mnt_id !=
        place.mount)
      return;
    known_mounts_.insert(place.mount);
  }
  const std::string name = without_last_slashes(place.name);
  place.path = name == "." ? path : name == ".." ? parent_path(path) : join_path(path, name);
}

Zone PlaceFinder::zone_of_name(const Place& place) const {
  return place.path.empty() ? Zone::closed : zone_of(parent_path(place.path), place.mount);
}

Zone PlaceFinder::zone_of_content(const Place& place) const {
  return place.path.empty()
             ? Zone::closed
             : zone_of(place.path, place.exists() ? place.status.stx_mnt_id : place.mount);
}

Zone PlaceFinder::zone_of(const std::string& path, std::uint64_t mount) const {
  if (plan_.tier() != Tier::full) {
    if (plan_.access_to(path) != Access::write) return Zone::closed;
    const auto holds = [&](const std::string& folder) { return is_within(path, folder); };
    if (std::ranges::any_of(plan_.private_folders, holds)) return Zone::own;
    return fences_.access_to(path) == Access::write ? Zone::host : Zone::closed;
  }
  if (own_mounts_.contains(mount)) return Zone::own;
  const auto around = std::ranges::find_if(
      openings_, [&](const Mount* opening) { return is_within(path, opening->path); });
  return around != openings_.end() && (*around)->kind == Mount::Kind::writable ? Zone::host
                                                                               : Zone::closed;
}

}  // namespace toolgate::sandbox

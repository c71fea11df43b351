#include "sandbox/supervisor/own_devices.h"

#include <algorithm>

#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::sandbox {
namespace {

// The kernel gives a terminal's number to no other while its first end is open.
bool holds_terminal(const Paused& paused, std::string_view number) {
  const std::string folder = format("/proc/{}/fdinfo", paused.thread());
  const std::string line = format("\ntty-index:\t{}\n", number);
  const auto descriptors = disk().list(folder);
  return descriptors && std::ranges::any_of(*descriptors, [&](const FolderEntry& descriptor) {
           const Fd about(open(join_path(folder, descriptor.name).c_str(), O_RDONLY | O_CLOEXEC));
           return about && read_to_end(about.get()).contains(line);
         });
}

}  // namespace

void make_shared_memory_private(const Plan& plan, Act& act) {
  for (std::string* path : {&act.at.path, &act.to.path}) {
    if (!path->starts_with("/dev/shm/") || parent_path(*path) != "/dev/shm" ||
        plan.access_to(*path) != Access::none)
      continue;
    *path = format("{}/{}{}", plan.private_folders.back(), shared_memory_prefix, base_name(*path));
  }
}

std::optional<Outcome> open_own_terminal(Paused& paused, const Act& act) {
  const std::string& path = act.at.path;
  if (act.deed != Deed::open || (path != "/dev/ptmx" && !path.starts_with("/dev/pts/")))
    return std::nullopt;
  const auto is_own = [&] {
    return path == "/dev/ptmx" ||
           (parent_path(path) == "/dev/pts" && holds_terminal(paused, base_name(path)));
  };
  if (!is_own()) return std::nullopt;
  const unsigned flags = (act.flags & (O_ACCMODE | O_NONBLOCK)) | O_NOCTTY | O_CLOEXEC;
  Fd end(open(path.c_str(), static_cast<int>(flags), 0));
  if (!end) return Done{errno};
  if (!is_own()) return std::nullopt;  // Another of its threads has closed the first end.
  return Opened{.file = std::move(end), .closes_on_exec = (act.flags & O_CLOEXEC) != 0};
}

}  // namespace toolgate::sandbox

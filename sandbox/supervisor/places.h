// Finds the file that a paused program's path leads to, as the kernel would for that program. What
// is then done goes through the descriptors found here, so it is done to what was judged.
#pragma once

#include <sys/stat.h>

#include <unordered_set>

#include "base/os/filesystem.h"
#include "sandbox/plan.h"
#include "sandbox/supervisor/fences.h"
#include "sandbox/supervisor/paused.h"

namespace toolgate::sandbox {

// Whose a place is.
enum class Zone : std::uint8_t {
  closed,  // The kernel lets nothing change there, or it is no file of the sandbox's.
  own,     // The private home, /tmp, /dev/shm or its own terminals.
  host,    // One of the host's that the plan makes writable.
};

struct Place {
  Fd folder;         // Or the file itself, if a descriptor led to it. Then `name` is empty.
  std::string name;  // As it was given, with any slashes after it.
  std::string path;  // Resolved. Empty if it has none in the sandbox.
  std::uint64_t folder_inode = 0;
  std::uint64_t mount = 0;  // Of `folder`.
  int absence = 0;          // Why there is no such file.
  struct statx status{};

  bool exists() const { return absence == 0; }
  mode_t mode() const { return status.stx_mode; }
  bool has_type(mode_t type) const { return exists() && (mode() & S_IFMT) == type; }
  FileKind kind() const;
  bool is_mount_point() const;
  // The path by which this process reaches it.
  std::string way() const;
  void look();
};

enum class LastLink : std::uint8_t { kept, followed, followed_to_create };

struct statx status_of(const Fd& file);

// Like openat, but it follows no symlink.
Fd open_plainly(int folder, const std::string& path, unsigned flags, unsigned mode = 0);

// By the host's own mounts, in which no mask hides it.
Tried<Place> place_on_host(const std::string& path);

class PlaceFinder {
 public:
  // Before the program has run. The plan must outlive this.
  PlaceFinder(const Plan& plan, Fd root);

  Tried<Place> find(Paused& paused, const Operand& operand, LastLink last_link,
                    std::uint64_t resolve = 0);
  // For a resolved path.
  Tried<Place> find(const std::string& path);

  Zone zone_of_name(const Place& place) const;
  Zone zone_of_content(const Place& place) const;
  // As a mount point would be, on the tier that has none.
  bool is_pinned(const Place& place) const {
    return place.exists() && fences_.keep_in_place(place.path, place.status);
  }

 private:
  class Walk;

  void describe(Place& place);
  Zone zone_of(const std::string& path, std::uint64_t mount) const;

  const Plan& plan_;
  Fd root_;
  Fd own_descriptors_;
  std::vector<const Mount*> openings_;  // The mounts that are no fence, innermost first.
  Fences fences_;
  std::unordered_set<std::uint64_t> own_mounts_;
  std::unordered_set<std::uint64_t> known_mounts_;
};

}  // namespace toolgate::sandbox

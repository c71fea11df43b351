// All that a launch sets up, as plain data.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/named.h"
#include "base/os/filesystem.h"
#include "base/os/process.h"
#include "ruleset/decision.h"
#include "sandbox/capabilities.h"

namespace toolgate::sandbox {

// Where the launcher keeps the masks and git's excludes, and a home or /tmp whose own place is
// taken.
inline constexpr std::string_view own_folder = "/run/toolgate";
inline constexpr std::string_view git_excludes_path = "/run/toolgate/git-excludes";
// The same less the protected files, which git may add but not clean away.
inline constexpr std::string_view git_excludes_for_adding = "/run/toolgate/git-excludes-masks";
// What git is told to read: a link to one of the two, which the supervisor turns.
inline constexpr std::string_view git_excludes_link = "/dev/shm/.git-excludes";
// In its place where there are no mounts. git opens only a file that exists, and the supervisor
// knows this spelling.
inline constexpr std::string_view git_excludes_unmounted = "/dev/./null";

// Holds the path of the socket that leads to the gate.
inline constexpr std::string_view gate_variable = "TOOLGATE_GATE";

// The ports below it are root's.
inline constexpr std::uint16_t first_free_port = 1024;

// The broker's ports on the sandbox's loopback, above those that the kernel hands out.
inline constexpr std::uint16_t proxy_port = 61080;
constexpr std::uint16_t credential_port(std::size_t index) {
  return static_cast<std::uint16_t>(proxy_port + 1 + index);
}

enum class Access : std::uint8_t { none, read, write };

// In a mask's text, where the real file has a secret.
inline constexpr std::string_view placeholder_mark = "toolgate-placeholder";

// By this the supervisor knows such a mask. Any other can be neither read nor written.
inline constexpr unsigned stand_in_mode = 01400;

// What git's index says of a file. A mask that matches it passes for unchanged.
struct TrackedLook {
  std::int64_t size = 0;
  std::int64_t seconds = 0;
  bool is_executable = false;

  bool operator==(const TrackedLook&) const = default;
};

struct Mount {
  enum class Kind : std::uint8_t {
    read_only,  // The host's path, or `source`.
    writable,
    mask,       // A file or folder that cannot be opened, or a file with `source` as its text.
    empty,      // A read-only folder with nothing but the way to the mounts below it.
    scratch,    // A private, writable folder: `source`, or a new one in memory.
    home,       // `source`, the private home.
    symlink,    // To `source`.
    generated,  // A read-only file in place of the host's, with `source` as its text.
  };

  Kind kind = Kind::read_only;
  std::string path;
  std::string source;
  bool is_folder = true;
  bool on_host = false;   // It lies in a folder of the host, so nothing may be created for it.
  bool is_fence = false;  // It only takes away from what is around it.
  RuleRef rule;           // That closed it, if there is a reason.
  std::string reason;
  std::optional<TrackedLook> look;  // For a mask.

  Access access() const;
  bool is_stand_in() const { return kind == Kind::mask && !source.empty(); }
  bool is_private() const { return kind == Kind::home || kind == Kind::scratch; }
  std::string why_closed() const { return rule.text() + ": " + reason; }
  bool operator==(const Mount& other) const {
    return kind == other.kind && path == other.path && source == other.source;
  }
};

inline constexpr Names<Mount::Kind, 8> mount_kind_names{
    "read-only", "writable", "mask", "empty", "scratch", "home", "symlink", "generated"};

// A Landlock rule. With `Access::none` a folder can only be listed.
struct LandlockRule {
  std::string path;
  Access access = Access::none;

  bool reaches_sockets = false;

  bool operator==(const LandlockRule&) const = default;
};

struct Overlay {
  std::string folder;
  std::string upper;
  std::string work;
};

struct Plan {
  Enforcement enforcement;
  Command command;  // With its whole environment.
  Limits limits;

  // Parents first. Without a mount namespace, Landlock and the supervisor stand in for them.
  std::vector<Mount> mounts;
  std::vector<LandlockRule> landlock;
  std::optional<Overlay> overlay;
  std::string git_excludes;
  std::string git_excludes_of_protected;
  // Then Landlock lets nothing in a folder change, and the supervisor makes each change.
  bool is_supervised = false;
  std::vector<std::string> private_folders;  // On a tier with no mounts.
  // It sees and signals the processes of its session's other sandboxes, and what it leaves running
  // goes on after its program.
  bool shares_processes = false;

  std::set<std::string> widened;     // Folders that are open for the sake of something in them.
  std::set<std::string> guarded;     // Protected paths that were there at launch.
  std::vector<std::string> windows;  // Where it gives more or less than the rules say.

  bool has_broker() const { return enforcement.has_broker(); }
  bool has_lent_sockets() const { return has_broker() && tier() != Tier::full; }
  Tier tier() const { return enforcement.tier; }

  // What a process inside can do to the host's file at this resolved path.
  Access access_to(const std::string& path) const;

  // By the environment, so that it goes before every file's.
  void add_git_setting(std::string_view key, std::string_view value);

  // The innermost one that holds the path, or null.
  const Mount* mount_of(const std::string& path) const;
};

}  // namespace toolgate::sandbox

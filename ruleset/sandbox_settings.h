// What a policy says about the sandbox.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/named.h"
#include "base/net/url.h"

namespace toolgate::inline ruleset {

// In order of strictness.
enum class Level : std::uint8_t { compat, standard, lockdown };
inline constexpr Names<Level, 3> level_names{"compat", "standard", "lockdown"};

enum class Capability : std::uint8_t {
  fs_read,
  fs_write,
  secrets,
  net_off,
  net_allowlist,
  process_reap,
  env,
  resources,
  rollback,
  supervision,
};
inline constexpr Names<Capability, 10> capability_names{
    "fs.read",      "fs.write", "secrets",   "net.off",  "net.allowlist",
    "process.reap", "env",      "resources", "rollback", "supervision"};

// Sizes are in bytes, and time in seconds.
enum class Limit : std::uint8_t { processes, open_files, memory, file_size, cpu_time };
inline constexpr Names<Limit, 5> limit_names{"processes", "open_files", "memory", "file_size",
                                             "cpu_time"};
using Limits = std::map<Limit, std::uint64_t>;

// A header that the broker adds, so that a tool never holds the token.
struct Credential {
  Endpoint host;
  std::string header;
  std::string value;    // `${VAR}` is still unexpanded.
  std::string url_env;  // The variable in which a tool gets its base URL. With none, the real one.
  std::vector<std::string> servers;  // With neither of these, it is for all.
  std::vector<std::string> commands;

  // With no name, for some command.
  bool is_for(std::string_view server) const;
};

struct SandboxSettings {
  std::optional<Level> level;
  Level managed_level = Level::compat;  // Nothing may be looser.
  std::vector<std::string> env;
  std::vector<std::string> real_dotenv;  // Whole command lines.
  std::set<Capability> allow_degraded;
  Limits limits;
  bool publishes = true;
  std::optional<std::set<std::uint16_t>> publish;  // The only ports that it does.
  std::optional<bool> gpu;
  std::vector<Credential> credentials;
  bool unsandboxed = true;  // Whether a command may ask to leave the sandbox.

  // Takes in a later layer: its level wins, the lowest limit wins, and the lists add up.
  void add(const SandboxSettings& later);

  // With `chosen`, from the command line, in place of the layers' own.
  Level level_in_force(std::optional<Level> chosen = {}) const;
};

}  // namespace toolgate::inline ruleset

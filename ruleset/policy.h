// Layers of policy files, compiled into the one thing that decides calls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/os/filesystem.h"
#include "base/result.h"
#include "identity/identity.h"
#include "ruleset/decision.h"
#include "ruleset/listed_rule.h"
#include "ruleset/settings.h"

namespace toolgate::inline ruleset {

inline constexpr std::size_t max_policy_bytes = std::size_t{16} << 20U;

struct PolicyFile;

// `name` is how rules and errors refer to the file. The error has one line for each problem:
// "name:line:column: what is wrong; the likely fix". All that can be wrong with one file shows
// here.
Result<std::shared_ptr<const PolicyFile>> parse_policy(std::string name, std::string_view text);

enum class LayerKind : std::uint8_t { managed, user, project };

struct Layer {
  LayerKind kind = LayerKind::project;
  // Where relative patterns, `cwd` and hooks start. Empty outside any project.
  std::string anchor;
  std::shared_ptr<const PolicyFile> trusted;    // Null if the file was never trusted.
  std::shared_ptr<const PolicyFile> untrusted;  // Text that may only tighten; null if none.
  bool yields =
      false;  // A pattern of its `read.deny` is void if a trusted project file has it too.
};

// The places that the repository's configuration names.
struct GitPlaces {
  std::vector<std::string> run_later;  // The folders of hooks, and the files that it includes.
  std::map<std::string, std::string> remotes;  // By name, for those that are folders.
  bool has_hosted_remote = false;              // Over ssh or HTTP.

  bool operator==(const GitPlaces&) const = default;
};

// All are absolute and resolved.
struct Places {
  std::string home;
  std::string project;  // Empty where there is none: it is never / or home.
  std::string working_folder;
  std::string state;
  std::vector<std::string> git_folders;      // Count as the project's .git, for a linked worktree.
  std::vector<std::string> policy_files;     // Existing or not. Any toolgate.toml counts too.
  std::map<std::string, std::string> moved;  // The `relocations` whose variables are set.
  std::vector<std::string> worktrees;        // The repository's others, outside the project.
  std::string chosen_policy;                 // That of --policy, which needs no trust.
  GitPlaces git;
};

// The server of `serve -- CMD`. It adds to [servers.NAME], and is then the only server.
struct WrappedServer {
  std::string name;
  std::vector<std::string> command;
  std::string url;       // In place of the command.
  std::string policy;    // Its flags, as the text of one more trusted layer.
  std::string env_file;  // With more variables for its command.
};

// The policy file of a folder that the session did not start in.
struct PackageFile {
  std::string stamp;  // Never empty, and changes with it.
  Result<Layer> layer;
};

// Held while `find_package` runs, since paths are judged on several threads.
std::unique_lock<std::mutex> package_lock();

struct PolicyInputs {
  std::vector<Layer> layers;  // Managed, user, then project files from the root down.
  Places places;
  std::string agent;  // Empty for none.
  std::optional<WrappedServer> wrapped;
  std::function<std::optional<PackageFile>(const std::string& folder)> find_package;
  Person person;
};

// What would hold a call's commands once they run.
struct Hold {
  bool is_sandboxed = true;
  bool is_supervised = false;   // Each of their acts is judged as it happens.
  bool has_own_places = false;  // Their /tmp and loopback are the session's.
  bool has_broker = false;      // Then a port of the host's asks when it is dialled.
};

// What a decision goes by besides the call. Each path is absolute or empty.
struct Standpoint {
  std::string folder;  // Where an agent's own tool starts relative paths.
  std::string logs;    // Of the session's background commands. Reading there needs no rule.
  Hold hold;
};

enum class HookStage : std::uint8_t { before, after };

class Policy {
 public:
  // `files` must outlive the policy.
  static Result<std::shared_ptr<const Policy>> compile(PolicyInputs inputs,
                                                       const Filesystem& files);

  virtual ~Policy() = default;

  // `arguments` is an object, or missing.
  Decision decide(const Identity& identity, Json arguments) const {
    return decide_from({}, identity, arguments);
  }
  virtual Decision decide_from(const Standpoint& standpoint, const Identity& identity,
                               Json arguments) const = 0;
  // The same, but nothing if that takes listing a folder, which may take any time.
  virtual std::optional<Decision> decide_at_once(const Standpoint& standpoint,
                                                 const Identity& identity,
                                                 Json arguments) const = 0;

  // The verdict on using the tool, as far as it can be told without arguments. It is `deny` only
  // if every call would be denied.
  virtual JudgedEffect judge_tool(const Identity& identity) const = 0;

  // One resolved path on behalf of `server`, which may be empty. It touches no file but the policy
  // files above the path, and those once between two calls of `look_again` or `decide`.
  virtual JudgedEffect judge_path(EffectKind kind, const std::string& path, FileKind file,
                                  std::string_view server) const = 0;

  // A program that is being started in a resolved `folder`. Only rules that ask or deny speak.
  virtual JudgedEffect judge_program(const std::vector<std::string>& words,
                                     const std::string& folder) const = 0;

  // The folders outside the project that a command gets whole as soon as its line names a part.
  virtual const std::vector<std::string>& nearby_folders() const = 0;

  virtual void look_again() const = 0;

  // That of the folder's own PackageFile, or empty.
  virtual std::string package_stamp(const std::string& folder) const = 0;

  // Built-in rules, then rules by layer and line, then the written defaults in force.
  virtual const std::vector<ListedRule>& rules() const = 0;

  // In the order in which they run.
  virtual std::vector<HookSettings> hooks(HookStage stage, const Identity& identity) const = 0;

  // `server` is that of a resource which is read.
  virtual FlowRole flow_role(const Identity& identity, const std::string& server,
                             const Decision& decision) const = 0;
  virtual std::vector<CallLimit> limits_on(const Identity& identity) const = 0;
  // Those of the `[flow]` tables and the limits, each with the key that lists it.
  virtual std::vector<std::pair<std::string_view, ListedRule>> flow_patterns() const = 0;

  virtual const Settings& settings() const = 0;
  virtual const Places& places() const = 0;
};

}  // namespace toolgate::inline ruleset

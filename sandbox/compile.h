// Policy, level and capabilities in; a plan or a refusal out. It sees files only through `Survey`.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/result.h"
#include "sandbox/access/access_map.h"
#include "sandbox/access/survey.h"
#include "sandbox/plan.h"

namespace toolgate::sandbox {

inline constexpr std::size_t max_mounts = 10'000;

// In the folder of the gate's socket.
inline constexpr std::string_view ssh_helper = "toolgate-ssh";
inline constexpr std::string_view gits_authorities_name = "git-authorities.pem";

// What makes a sandbox's programs trust the broker, where that ends TLS.
struct TrustStores {
  std::map<std::string, std::string> files;  // Their texts, by their paths inside.
  Environment variables;
};

struct PlanRequest {
  TierRequest tier;
  Machine machine;
  Command command;  // Its environment is what was declared for it, on top of the allow-list.
  Environment outer_environment;
  std::string private_home;
  std::string host_name;
  std::string gate_program;       // It runs outside, so it is never writable.
  std::string user_git_excludes;  // The text of the user's own global excludes.
  TrustStores trust;
  std::optional<Overlay> overlay;   // To stage the writes to the project.
  std::set<std::string> widened;    // For a running sandbox, those of its plan.
  std::vector<OpenedPath> opened;   // For this call alone.
  std::vector<std::string> nearby;  // The worktrees and skills that it names.
  std::set<std::string> programs;   // That the command will look for on its PATH.
  bool only_essentials = false;     // It gets none of the policy's paths.
  bool has_real_dotenv = false;
  bool shares_processes = false;          // As in Plan.
  std::string shared_temporary;           // The folder that is its /tmp, in place of a new one.
  std::string gate_socket;                // For `toolgate call`. Its whole folder is shown.
  std::vector<std::string> run_outside;   // Existing, resolved paths that must not be writable.
  std::vector<std::string> gate_aliases;  // Other paths by which the gate's program is run inside.
  std::vector<std::string> own_files;  // Further ones that its program needs. They may be missing.
};

Limits limits_of(const Policy& policy, Level level);

Result<Plan> compile_plan(const PathRules& rules, const PlanRequest& request, Survey& survey);

}  // namespace toolgate::sandbox

// Works out where a sandbox's access to the host's files begins, ends and changes.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "sandbox/access/essentials.h"
#include "sandbox/access/survey.h"
#include "sandbox/plan.h"

namespace toolgate::sandbox {

// Puts all that is below a folder right after it.
struct TreeOrder {
  bool operator()(const std::string& a, const std::string& b) const;
};

struct Region {
  FileKind kind = FileKind::folder;
  Access access = Access::none;
  Access around = Access::none;  // That of the folder it is in.
  bool is_guarded = false;
  bool by_policy = false;  // Otherwise it is open only because programs need it.
};

struct AccessMap {
  std::map<std::string, Region, TreeOrder> regions;  // Only where `access` differs from `around`.
  std::set<std::string> widened;
  std::set<std::string> guarded;
  std::vector<std::string> windows;

  Access access_to(const std::string& path) const;
};

// The sandbox has its own such folders.
bool is_kernel_path(const std::string& path);

// A resolved path that one call may use.
struct OpenedPath {
  EffectKind effect = EffectKind::read;
  std::string path;
  bool lifts_ask = false;  // A person approved it against the rule that closes it.
  std::string around;      // The existing folder that must be writable to make or remove it.
};

// For `OpenedPath::around`. Empty if it takes none.
std::string folder_around(const OpenedPath& opened, const Filesystem& files);

struct AccessRequest {
  const PathRules& rules;
  Essentials& essentials;                     // Gains the symlinks that lead to the policy's paths.
  const std::vector<std::string>& read_only;  // Existing, resolved files that run outside.
  const std::set<std::string>& widened;       // Those of a running sandbox, which stay so.
  std::span<const OpenedPath> opened;
  std::span<const std::string> nearby;  // Those of the policy's nearby folders that it gets.
  bool only_essentials = false;
  // Then a path that asks needs no fence, since the supervisor holds each change to it.
  bool leaves_asks_open = false;
};

Result<AccessMap> map_access(const AccessRequest& request, Survey& survey);

}  // namespace toolgate::sandbox

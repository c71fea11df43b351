// Translates between an agent's own rules and a policy. Nothing here touches a file.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "identity/agent.h"
#include "ruleset/policy.h"
#include "state/workspace/workspace.h"

namespace toolgate::agents {

inline constexpr std::size_t max_imported_bytes = std::size_t{1} << 20U;

// Something that the other side cannot say.
struct Loss {
  std::string origin;  // "file:line", "built-in", or empty if it is about no one rule.
  std::string message;
  bool is_looser = false;  // The agent has no means to be as strict.

  std::string text() const;  // One line that is safe to show.
  auto operator<=>(const Loss&) const = default;
};

struct ForeignRule;

struct ImportedFile {
  std::string name;
  bool is_users_own = false;  // It lies in the agent's folder in the home, where some paths start.
  // If set, only the rules that this keeps are imported, and they may be none.
  std::function<bool(const ForeignRule&)> keeps;
};

struct ImportedPolicy {
  std::string text;
  std::vector<Loss> losses;
};

// The error starts with "NAME:LINE: ".
Result<ImportedPolicy> import_rules(Agent agent, const ImportedFile& file, std::string_view text);

struct ExportedPart {
  std::string name;
  std::string file;  // Where it belongs.
  std::string text;
};

struct ExportedPolicy {
  std::vector<ExportedPart> parts;  // The first holds the rules.
  std::vector<Loss> losses;
  bool has_comments = false;  // Whether the first part's format takes lines that start with `#`.

  // The first part and, where it takes comments, all the rest.
  std::string main_file() const;
};

class Draft;
class Projection;

struct RuleDialect {
  Result<> (*read)(std::string_view text, Draft& draft) = nullptr;
  ExportedPolicy (*write)(Projection& projection) = nullptr;  // Leaves its losses there.
  std::string_view context_file;                              // Its model reads this.
  // Those that it reads rules from here, whether or not they exist.
  std::vector<ImportedFile> (*files)(const state::Workspace& workspace) = nullptr;
  // Whether the mark that init puts on a wrapped server outranks some rules on its tools.
  bool yields_to_trusted_servers = false;
};

// `policy` was compiled for that agent.
ExportedPolicy export_rules(Agent agent, const Policy& policy);

// Each line of `text` after a `#`.
std::string commented_lines(std::string_view text);

}  // namespace toolgate::agents

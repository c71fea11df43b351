// Tool, path, host, command and branch patterns. All become steps over a list of names, and match
// every list that starts with what the steps match.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/net/url.h"
#include "base/result.h"
#include "identity/identity.h"
#include "ruleset/decision.h"

namespace toolgate::inline ruleset {

struct Step {
  enum class Kind : std::uint8_t { name, glob, any_depth };

  Kind kind = Kind::name;
  std::string text;
};

bool step_matches(const Step& step, std::string_view name);

// Where the steps of a path pattern start.
enum class PathStart : std::uint8_t { root, home, anchor, floating };

// What a path pattern covers: a match and all below it, the same for folders only, or the match
// alone.
enum class PathReach : std::uint8_t { tree, folder_tree, entry };

struct RequestPattern;

struct Pattern {
  std::string text;       // As written, less the `!`.
  std::string read_from;  // If the file does not hold that text: the one that stands for it.
  bool negated = false;
  std::uint32_t line = 0;
  std::vector<Step> steps;  // Never end in `any_depth`.
  PathStart start = PathStart::root;
  PathReach reach = PathReach::tree;
  std::shared_ptr<const RequestPattern> request;  // If it holds for only some of a host's.
};

// The error says why the pattern cannot match, and the likely fix.
Result<Pattern> parse_pattern(EffectKind kind, std::string_view written);

// The pattern for one absolute path, whatever characters it holds.
Pattern literal_path_pattern(std::string_view path, PathReach reach);

// How a policy would write that path.
std::string pattern_for_path(std::string_view path, std::string_view project);

// The names that the steps of a tool pattern run over.
std::array<std::string_view, 3> names_of(const Identity& identity);

// The same for a host pattern: labels from the last to the first, then `port_name`.
std::vector<std::string_view> names_of(const Endpoint& endpoint, std::string_view port_name);
std::string port_name(std::uint16_t port);

// Whether the text would match the host in an `allow` list.
bool allows_host(std::string_view pattern, const Endpoint& host);

// Whether a pattern of the list matches and no negated one does.
bool matches_tool(const std::vector<Pattern>& patterns, const Identity& identity);

}  // namespace toolgate::inline ruleset

// Agents match wildcards against plain text, where a policy matches words and names. In a
// wildcard text, `*` is any characters and `?` any one.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "agents/rules/draft.h"

namespace toolgate::agents {

// Whether `make *` also matches `make`.
enum class LastStar : std::uint8_t { may_be_nothing, needs_word };

Bounds commands_like(std::string_view wildcard, LastStar last = LastStar::may_be_nothing);

// Over a path from the project's root, unless it starts with `/` or `~/`.
Bounds paths_like(std::string_view wildcard);

// Over `SERVER_TOOL`, where each may hold underscores of its own.
Bounds mcp_tools_like(std::string_view wildcard);

// One literal word of a command pattern.
std::string command_word(std::string_view word);

std::string glob_of_wildcard(std::string_view wildcard);

// Whether all of `text` matches.
bool wildcard_matches(std::string_view wildcard, std::string_view text);

struct RegexChoice {
  std::string wildcard;  // Not anchored.
  bool is_exact = true;  // Or else it matches more than the regex does.
};

// Texts that together match all that a regex of RE2's or JavaScript's does.
std::vector<RegexChoice> choices_of_regex(std::string_view regex);

}  // namespace toolgate::agents

// What a person meant by a pattern that was pasted from a page, or typed as another format has it.
// Taken literally, such a pattern would match nothing, and a deny would be lost.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ruleset/decision.h"

namespace toolgate::inline ruleset {

// The text as it looks on a screen: without invisible characters, and with plain spaces, and in a
// command plain quotes and hyphens.
std::string without_typography(EffectKind kind, std::string_view text);

struct Guess {
  std::string_view habit;             // As in "it is a list in one string".
  std::vector<std::string> patterns;  // Each is valid. Empty if the text shows no habit.
};

// Takes text with no typography and no `!`.
Guess guess_meaning(EffectKind kind, std::string_view text);

// `"a", "b"`, each after `sign`.
std::string spelled_out(const std::vector<std::string>& patterns, std::string_view sign);

// For a command that ends in `WORD:*`, the same without `:*`. Otherwise empty.
std::string_view before_colon_star(std::string_view command);

}  // namespace toolgate::inline ruleset

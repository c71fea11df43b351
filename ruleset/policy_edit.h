// Changes one thing in a policy's text, and leaves its comments and layout as they are.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "ruleset/decision.h"

namespace toolgate {

// `[tools]`, or `[agents.NAME.tools]`, however the file spells it.
struct PolicySection {
  EffectKind kind = EffectKind::tool;
  std::string agent;  // Empty for all.
};

// Each returns new text only if that parses as a policy and differs in nothing else. `name` is how
// errors refer to the file.

// Puts the pattern into the verdict's list, and takes it out of the section's other lists. With no
// verdict it leaves them all.
Result<std::string> with_pattern(const std::string& name, std::string text,
                                 const PolicySection& section, const std::string& pattern,
                                 std::optional<Verdict> verdict);

Result<std::string> with_default(const std::string& name, std::string text,
                                 const PolicySection& section, Verdict verdict);

}  // namespace toolgate

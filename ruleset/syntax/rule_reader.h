// Reads the parts of a policy file that hold rules: the sections and [[rule]].
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ruleset/syntax/policy_file.h"
#include "ruleset/syntax/reader.h"

namespace toolgate::inline ruleset {

std::optional<EffectKind> section_named(std::string_view key);

// For a list with this verdict. One text may give several: see ruleset/syntax/habits.h.
std::vector<Pattern> read_patterns(Reader& reader, const Value& value, EffectKind kind,
                                   Verdict verdict);

void read_default(Reader& reader, const Value& value, EffectKind kind, const Scope& scope,
                  PolicyFile& file);
void read_section(Reader& reader, const Value& section, EffectKind kind, const Scope& scope,
                  PolicyFile& file);
void read_rules(Reader& reader, const Value& rules, const Scope& scope, PolicyFile& file);

}  // namespace toolgate::inline ruleset

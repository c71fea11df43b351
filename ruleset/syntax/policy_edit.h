// The changes that editors and `suggest` make to a policy's text, each checked by reading it back.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "ruleset/decision.h"
#include "ruleset/syntax/document.h"
#include "ruleset/syntax/toml_text.h"

namespace toolgate::inline ruleset {

// Null if the document has no such key.
const Value* value_at(const Value& root, const KeyPath& path);

// `[tools]`, or `[agents.NAME.tools]`, however the file spells it.
struct PolicySection {
  EffectKind kind = EffectKind::tool;
  std::string agent;  // Empty for all.
};

struct NewElement {
  std::string pattern;
  std::string comment;
};

struct ListAddition {
  KeyPath path;
  std::vector<NewElement> elements;
};

// Each takes a valid policy, and returns new text only if that differs in nothing else. What is
// added is safe to show in a terminal. `name` is how errors refer to the file.

// Puts the pattern into the verdict's list, and takes it out of the section's other lists. Its own
// comments go with it. With no verdict it leaves them all, and its comments stay and name it.
Result<std::string> with_pattern(const std::string& name, std::string text,
                                 const PolicySection& section, const std::string& pattern,
                                 std::optional<Verdict> verdict);

Result<std::string> with_default(const std::string& name, std::string text,
                                 const PolicySection& section, Verdict verdict);

// Appends each element on a line of its own, and parses the text once for each list. Unlike with
// the others, the result need not be a whole policy: it may have rules for an undeclared server.
Result<std::string> with_longer_lists(const std::string& name, std::string text,
                                      const std::vector<ListAddition>& additions);

}  // namespace toolgate::inline ruleset

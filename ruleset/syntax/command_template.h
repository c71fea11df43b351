// A plugin's command, in whose words `{name}` stands for an argument. No shell is involved.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "base/result.h"

namespace toolgate::inline ruleset {

// `{{name}}` is the text `{name}`, and `${name}` stays as it is.
std::vector<std::string> placeholders_in(const std::string& word);

// An argument that is left out takes its schema's default, or else its word is dropped. A list
// repeats its word for each item. A value that would pass for an option is an error.
Result<std::vector<std::string>> fill_command(const std::vector<std::string>& words, Json schema,
                                              Json arguments);

}  // namespace toolgate::inline ruleset

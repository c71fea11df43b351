// The dotenv files that a plan closes: their values, which a copy or git's history may show, and
// the text that programs get in their place.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/os/process.h"
#include "ruleset/policy.h"
#include "sandbox/plan.h"

namespace toolgate::gate {

// Less those that are plain settings, which other text is full of.
std::vector<std::string> secrets_in_dotenv(std::string_view text);

// Less those that an example file beside one shows too. Reads the files.
std::vector<std::string> dotenv_secrets(const sandbox::Plan& plan);

Result<Environment> read_dotenv(const std::string& path);

bool is_dotenv(std::string_view name);

// Its names, with a placeholder for each value that is not plainly a setting. Empty if it has none.
std::string dotenv_with_placeholders(std::string_view text);
// The same for the file of a mask.
std::string stand_in_for(const sandbox::Mount& mask);

bool gets_real_dotenv(const Policy& policy, std::string_view line);

}  // namespace toolgate::gate

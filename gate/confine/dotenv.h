// The values in the dotenv files that a plan closes, since a copy or git's history may show them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sandbox/plan.h"

namespace toolgate::gate {

// Less those that are plain settings, which other text is full of.
std::vector<std::string> secrets_in_dotenv(std::string_view text);

// Less those that an example file beside one shows too. Reads the files.
std::vector<std::string> dotenv_secrets(const sandbox::Plan& plan);

}  // namespace toolgate::gate

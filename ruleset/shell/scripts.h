// Tells the scripts of sed, awk and jq that do no more than print.
#pragma once

#include <string_view>

namespace toolgate::inline ruleset {

// False if it might run a program or open a file, and if it is not understood.
bool script_only_prints(std::string_view program, std::string_view script);

}  // namespace toolgate::inline ruleset

// Remembers what a person was told, across the processes of one agent session.
#pragma once

#include <string>

namespace toolgate::agents {

// True the first time that this is asked with the key, and if that cannot be remembered.
bool is_untold(const std::string& state_folder, std::string_view key);

}  // namespace toolgate::agents

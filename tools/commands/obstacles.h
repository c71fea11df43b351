// Why a built-in tool's sandbox would refuse an effect, whatever a person answers.
#pragma once

#include <optional>
#include <string>

#include "gate/confine/command_sandbox.h"

namespace toolgate::tools {

// The folder, if a command's change needs all of home or more to be writable. Otherwise empty.
std::string too_wide_folder_for(const JudgedEffect& effect, const Places& places);

std::optional<std::string> obstacle_to_path(const JudgedEffect& effect, const Places& places,
                                            Level level, bool is_command);

std::optional<std::string> obstacle_to_change(const sandbox::Plan& plan,
                                              const sandbox::OpenedPath& opened,
                                              const Policy& policy);

}  // namespace toolgate::tools

// toolgate replay: the recorded calls that another policy would decide otherwise.
#pragma once

#include <string>

#include "cli/commands.h"

namespace toolgate::cli {

Result<int> replay_command(CommonOptions common, const std::string& file);

}  // namespace toolgate::cli

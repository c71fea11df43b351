// What `--help` prints.
#pragma once

#include <string>

#include "cli/manual/command_help.h"

namespace toolgate::cli {

std::string help_text(const CommandHelp& command);

}  // namespace toolgate::cli

// The command line: options, help and exit statuses.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "cli/manual/command_help.h"

namespace toolgate::cli {

// Takes the words after the program's name, and returns the exit status.
Result<int> run_command_line(std::vector<std::string> words);

CommandHelp describe_command_line();

}  // namespace toolgate::cli

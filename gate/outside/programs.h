// Runs a program of the user's, such as git or gh, outside any sandbox and away from the project.
#pragma once

#include <string>
#include <vector>

#include "base/async/task.h"
#include "base/os/process.h"
#include "base/result.h"

namespace toolgate::gate {

// In `/`, so that no relative path leads into the project, with no terminal to ask on.
Command outside_command(std::vector<std::string> words, const std::string& project);

// What it prints. The error has what it complained of. It is killed if the task is cancelled.
Task<Result<std::string>> output_outside(Command command, std::string input = "");

}  // namespace toolgate::gate

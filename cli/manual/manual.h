// The files that are installed beside the binary. They are written from its own tables, so they
// cannot fall behind it.
#pragma once

#include <string>

#include "base/result.h"
#include "cli/manual/command_help.h"

namespace toolgate::cli {

std::string command_man_page(const CommandHelp& command);
std::string policy_man_page();

std::string bash_completion(const CommandHelp& program);
std::string zsh_completion(const CommandHelp& program);
std::string fish_completion(const CommandHelp& program);

std::string policy_json_schema();

// All of them, laid out as under /usr/share.
Result<> write_manual(const CommandHelp& program, const std::string& folder);

}  // namespace toolgate::cli

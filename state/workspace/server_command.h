// From a server's settings to the command that starts it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/process.h"
#include "base/result.h"
#include "ruleset/settings.h"

namespace toolgate::state {

// Replaces each `${NAME}`. One that is unset is an error that names it.
Result<std::string> expand_variables(std::string_view text, const Environment& environment);

// The words after `serve --` have been through a shell or the agent's own expansion already.
enum class Spelling : std::uint8_t { from_policy, literal };

// Its environment holds only what the settings declare.
Result<Command> server_command(const ServerSettings& server, Spelling spelling,
                               const Environment& environment);

// Changes when the server would be another program, but not with a rotated token or in another
// worktree of the project.
std::string server_fingerprint(const ServerSettings& server, const Command& command,
                               const std::string& project);

// The name of the package or program that `words` runs.
std::string default_server_name(const std::vector<std::string>& words);

}  // namespace toolgate::state

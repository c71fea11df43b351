// How much of a command an approval may stand for.
#pragma once

#include <string>

#include "ruleset/shell/actions.h"

namespace toolgate::inline ruleset {

// A pattern for `exec.allow`: the program and its subcommand or script, or the exact words where
// the rest could be any code or the command is destructive. Empty if not even those say what runs.
std::string grant_prefix(const CommandUse& command);

// Whether a rule with such a prefix would allow a destructive form, which a grant of it does not.
bool admits_destructive_forms(std::string_view prefix);

// From the program on, past `sudo`, `npx`, `uv run` and the like. It may be empty.
ShellArguments without_runners(ShellArguments words);

// Whether the words, with any that follow them, can run any code: `bash`, `python -c`, `uv run`.
bool runs_any_code(ShellArguments words);

}  // namespace toolgate::inline ruleset

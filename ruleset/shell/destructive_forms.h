// The forms of a command that discard work or data, where no effect of its own names what goes.
#pragma once

#include <string>

#include "ruleset/shell/arguments.h"

namespace toolgate::inline ruleset {

// Errs towards yes. `folder` is empty if it is not known.
bool is_destructive(ShellArguments words, const Filesystem& files, const std::string& folder);

// Whether the gate knows of words that, after these, would make one.
bool has_destructive_forms(ShellArguments start);

}  // namespace toolgate::inline ruleset

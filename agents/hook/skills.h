// Before Claude Code shows a skill to its model, it runs the commands after a `!` in the skill's
// text and attaches the files after an `@`. No hook sees those, so they are judged with the call.
#pragma once

#include <string>

#include "agents/hook/dialect.h"
#include "gate/policy/workspace.h"

namespace toolgate {

// The call's arguments, with `skill_commands` and `skill_files` if it starts a skill that has any.
// A command that cannot be told is null.
std::string with_skill_effects(const HookRequest& request, const Workspace& workspace);

std::string without_skill_effects(Json arguments);

}  // namespace toolgate

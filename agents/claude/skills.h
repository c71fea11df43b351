// Before Claude Code shows a skill to its model, it runs the commands after a `!` in the skill's
// text and attaches the files after an `@`. No hook sees those, so they are judged with the call.
#pragma once

#include <string>

#include "agents/hook/dialect.h"

namespace toolgate::agents {

inline constexpr std::string_view skill_commands_key = "skill_commands";
inline constexpr std::string_view skill_files_key = "skill_files";

// The call's arguments, with those two keys if it starts a skill that has any. A command that
// cannot be told is null.
std::string with_skill_effects(const HookRequest& request, const state::Workspace& workspace);

}  // namespace toolgate::agents

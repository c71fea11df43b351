// Judges `host::act`: what a sandboxed program is about to do, as its supervisor saw it.
#pragma once

#include <string>
#include <vector>

#include "ruleset/engine/call_judge.h"

namespace toolgate::inline ruleset {

// The arguments are `read`, `write` and `delete`, each a list of resolved paths in which a folder
// ends in a slash; `run` with `cwd`; `checkout`, if git brings the changes; and `unkept`, the paths
// whose change could not be undone.
Result<> judge_act(const CallContext& context, Actor actor, Json arguments,
                   std::vector<JudgedEffect>& effects);

// Empty if there is none. One commit writes all over it, so an answer covers it whole.
std::string git_folder_around(const std::string& path);

inline constexpr std::string_view unkept_cause = "undo";
JudgedEffect unkept_change(std::string path);

// A program that is really started meets only the rules that ask or deny.
JudgedEffect judge_started_program(const CallContext& context, const Actor& actor,
                                   const std::vector<std::string>& words);

}  // namespace toolgate::inline ruleset

// Judges the calls that a sandbox's broker makes for its programs.
#pragma once

#include "ruleset/engine/call_judge.h"

namespace toolgate::inline ruleset {

// `host::connect` has `host` and `port`, and `login` if a program's login would be used there.
// `host::install` and `host::model` are the same for a host of a server's `install_net` or of an
// agreed preset, which needs no further rule. `host::request` adds `method`, `path`, `reads` and,
// on such a host, `needs_no_rule`.
// `host::push` has `remote`, `branches`, and those of them that it is `discarding`.
bool is_brokers_call(const Identity& identity);

Result<> judge_brokers_call(const Rulebook& rules, const Identity& identity, const Actor& actor,
                            Json arguments, std::vector<JudgedEffect>& effects);

}  // namespace toolgate::inline ruleset

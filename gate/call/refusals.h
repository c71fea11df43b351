// The words in which a call is refused: what, by which rule, and what can be done instead.
#pragma once

#include <string>
#include <string_view>

#include "gate/call/call.h"
#include "ruleset/decision.h"
#include "state/workspace/workspace.h"

namespace toolgate::gate {

// `read .env (toolgate.toml:7: the reason)`, with paths relative to the project.
std::string describe_effect(const JudgedEffect& effect, const std::string& project);

Refusal denied_by_policy(const Call& call, const Decision& decision, const std::string& project);
Refusal denied_by_person(const Call& call, const Decision& decision, const std::string& project,
                         std::string_view note);

// A further line for a refusal. Empty if there is no note.
std::string quoted_note(std::string_view note);

// For what could not work whatever a person answers: arguments that do not fit, or a sandbox that
// would refuse it.
Refusal unfit(const Call& call, std::string_view why);
Refusal obstructed(const Call& call, std::string_view why);

// `why` is a clause such as "nobody answered".
Refusal changed_since_pinned(const Call& call, std::string_view why);
Refusal unanswered(const Call& call, const Decision& decision, std::string_view why,
                   bool stays_open, const state::Workspace& workspace);

// The last sentence of a refusal whose cause is the gate's own state.
std::string_view who_has_to_fix(const Person& caller);

// `page` is empty if the prompt is not open there.
Refusal unanswered_at_gateway(const Call& call, const Decision& decision, std::string_view why,
                              std::string_view page, const std::string& project);

}  // namespace toolgate::gate

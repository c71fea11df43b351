// A command rule for agents that match a command's text.
#pragma once

#include <string>
#include <vector>

#include "agents/rules/projection.h"

namespace toolgate::agents {

// The signs, besides letters and digits, that neither a shell nor an agent's pattern acts on.
inline constexpr std::string_view inert_signs = "-_./:=@%+,";

// The words of an allow, with a space between them and perhaps a last `*`. Empty, with the loss
// noted, if text cannot match them safely.
std::string allowed_text(const ProjectedRule& rule, Projection& projection);

// Patterns in which `*` is any text and a last ` *` may be nothing. Both note what is lost.
std::vector<std::string> wildcard_forms(const ProjectedRule& rule, Projection& projection);
// For an ask or a deny, without what may stand before the program's name.
std::vector<std::string> forms_from_program(const ProjectedRule& rule, Projection& projection);

}  // namespace toolgate::agents

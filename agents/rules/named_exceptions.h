// "No skill but this one": an agent lets a looser rule on one name win over a stricter one on many.
// In a policy the stricter would win, so its condition has to leave those names out.
#pragma once

#include <vector>

#include "agents/rules/draft.h"

namespace toolgate::agents {

// `rules` are in their order of precedence. What cannot be done is noted in `draft`.
void leave_out_excepted_names(std::vector<ForeignRule>& rules, Draft& draft);

}  // namespace toolgate::agents

// Whether a file can take a change of init's plan, and what the plan says if not.
#pragma once

#include "agents/wiring/wiring_plan.h"

namespace toolgate::agents {

void add_once(std::vector<std::string>& lines, std::string line);

std::string why_kept(std::string_view name, bool is_user_wide);

// Whether it can be made on the file as it is. If not, the plan says why.
bool fits_its_file(WiringChange change, const WiringRequest& request, WiringPlan& plan);

// Empty if the text is missing or broken.
SettingsFile policy_as_settings(const std::optional<std::string>& text);

}  // namespace toolgate::agents

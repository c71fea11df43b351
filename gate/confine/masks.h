// Keeps the denied files of a plan out of its programs' way, without opening them.
#pragma once

#include "gate/confine/surveyor.h"

namespace toolgate::gate {

// Finds the secrets in the masked dotenv files, and gives each mask what it needs: the look by
// which git takes a tracked file for unchanged, or else a dotenv file's text with placeholders.
Planned with_fitted_masks(const sandbox::PathRules& rules, sandbox::PlanRequest request,
                          sandbox::Plan plan);

}  // namespace toolgate::gate

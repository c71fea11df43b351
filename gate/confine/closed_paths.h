// Says which rule closed a path, and what would open it. The kernel itself only says "denied".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sandbox/access/path_rules.h"
#include "sandbox/plan.h"

namespace toolgate::gate {

// One sentence or two, for a path that the plan closes to `effect`.
std::string why_closed(const sandbox::Plan& plan, const sandbox::PathRules& rules,
                       EffectKind effect, const std::string& path);

enum class Clues : std::uint8_t { output, also_command };

struct Obstacle {
  std::string text;
  bool is_denied = false;  // No approval would open it.
};

// The same for each closed path that a program's output complains of, or else that its command
// names.
std::vector<Obstacle> likely_obstacles(const sandbox::Plan& plan, const sandbox::PathRules& rules,
                                       std::string_view output, Clues clues = Clues::also_command);

}  // namespace toolgate::gate

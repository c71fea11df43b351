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

struct Obstacle {
  std::string text;
  bool is_denied = false;  // No approval would open it.
  // What would: a path to read or write, or `outside_sandbox`. The target is empty for neither.
  EffectKind effect = EffectKind::read;
  std::string target;
};

// The same for each closed path that a program's output complains of, or else that `line` names.
std::vector<Obstacle> likely_obstacles(const sandbox::Plan& plan, const sandbox::PathRules& rules,
                                       std::string_view output, std::string_view line);

// For a command that failed: whether its output tells of a socket or port that no sandbox has.
void add_closed_sockets(std::string_view output, bool has_refusals, std::vector<Obstacle>& found);

}  // namespace toolgate::gate

// Finds rules that are dangerous, and rules that can never take effect.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/named.h"
#include "ruleset/policy.h"

namespace toolgate::inline ruleset {

enum class Severity : std::uint8_t { warning, danger };
inline constexpr Names<Severity, 2> severity_names{"warning", "danger"};

struct LintFinding {
  Severity severity = Severity::warning;
  std::string origin;
  std::string message;  // What is wrong; the likely fix.
};

std::vector<LintFinding> lint(const Policy& policy, const Filesystem& files);

}  // namespace toolgate::inline ruleset

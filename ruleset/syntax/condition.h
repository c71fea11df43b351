// The `when` of a [[rule]]: tests on a call's arguments.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "ruleset/decision.h"

namespace re2 {
class RE2;
}

namespace toolgate::inline ruleset {

struct NumberTest {
  double value = 0;
  std::optional<std::int64_t> integer;  // Exact, where `value` may be rounded.
};

using RegexTest = std::shared_ptr<const re2::RE2>;

struct ArgumentTest {
  std::vector<std::string> argument;                            // The keys that lead to it.
  std::variant<std::string, RegexTest, NumberTest, bool> test;  // A string is a glob.
};

// `.` matches a line break unless the rule allows: either way, one cannot be used to slip by.
Result<RegexTest> compile_regex(const std::string& regex, Verdict verdict);

enum class Fit : std::uint8_t { holds, fails, wrong_type };

// Whether all conditions hold, for a rule with this verdict. A key that differs only in case from
// one they name is an error.
Result<Fit> evaluate(std::span<const ArgumentTest> conditions, Verdict verdict, Json arguments);

// One spelling for each set of conditions, given in order of their keys.
std::string describe(std::span<const ArgumentTest> conditions);

}  // namespace toolgate::inline ruleset

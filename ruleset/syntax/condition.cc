#include "ruleset/syntax/condition.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/text.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::inline ruleset {
namespace {

Fit fit_of(bool holds) {
  return holds ? Fit::holds : Fit::fails;
}

Fit test_number(const NumberTest& test, Verdict verdict, Json value) {
  const auto number = value.number();
  if (!number) return Fit::wrong_type;
  // Many servers round large integers, so only an allow insists on every digit.
  const auto integer = value.integer();
  if (verdict == Verdict::allow && integer && test.integer) return fit_of(integer == test.integer);
  return fit_of(*number == test.value);
}

Fit test_value(const ArgumentTest& condition, Verdict verdict, Json value) {
  if (const auto* number = std::get_if<NumberTest>(&condition.test)) {
    return test_number(*number, verdict, value);
  }
  if (const auto* wanted = std::get_if<bool>(&condition.test)) {
    const auto given = value.boolean();
    return given.has_value() ? fit_of(*given == *wanted) : Fit::wrong_type;
  }
  const auto text = value.string();
  if (!text) return Fit::wrong_type;
  if (const auto* glob = std::get_if<std::string>(&condition.test)) {
    return fit_of(glob_matches(*glob, *text));
  }
  return fit_of(RE2::PartialMatch(*text, *std::get<RegexTest>(condition.test)));
}

// `depth` keys have been followed to reach `value`.
Result<Fit> test_at(const ArgumentTest& condition, Verdict verdict, Json value, std::size_t depth) {
  if (value.is_missing()) return Fit::fails;
  if (value.is_array()) {
    bool any = false;
    bool every = true;
    bool wrong_type = false;
    for (const Json element : value.elements()) {
      auto fit = test_at(condition, verdict, element, depth);
      TOOLGATE_CHECK(fit);
      any = any || *fit == Fit::holds;
      every = every && *fit == Fit::holds;
      wrong_type = wrong_type || *fit == Fit::wrong_type;
    }
    if (any && (every || verdict != Verdict::allow)) return Fit::holds;
    return wrong_type ? Fit::wrong_type : Fit::fails;
  }
  if (depth == condition.argument.size()) return test_value(condition, verdict, value);
  if (!value.is_object()) return Fit::wrong_type;
  auto member = value.unambiguous(condition.argument[depth]);
  TOOLGATE_CHECK(member);
  return test_at(condition, verdict, *member, depth + 1);
}

std::string describe_test(const ArgumentTest& condition) {
  if (const auto* glob = std::get_if<std::string>(&condition.test)) return json_quote(*glob);
  if (const auto* truth = std::get_if<bool>(&condition.test)) return *truth ? "true" : "false";
  if (const auto* number = std::get_if<NumberTest>(&condition.test)) {
    return number->integer ? std::to_string(*number->integer) : format("{}", number->value);
  }
  return "regex " + json_quote(std::get<RegexTest>(condition.test)->pattern());
}

}  // namespace

Result<RegexTest> compile_regex(const std::string& regex, Verdict verdict) {
  RE2::Options options(RE2::Quiet);
  options.set_dot_nl(verdict != Verdict::allow);
  auto compiled = std::make_shared<const RE2>(regex, options);
  if (!compiled->ok()) return fail("{}", visible(cut(compiled->error(), 120)));
  return compiled;
}

Result<Fit> evaluate(std::span<const ArgumentTest> conditions, Verdict verdict, Json arguments) {
  // No early exit: the order of conditions must not decide whether a bad argument is noticed.
  Fit worst = Fit::holds;
  for (const ArgumentTest& condition : conditions) {
    auto fit = test_at(condition, verdict, arguments, 0);
    TOOLGATE_CHECK(fit);
    worst = std::max(worst, *fit);
  }
  return worst;
}

std::string describe(std::span<const ArgumentTest> conditions) {
  std::vector<std::string> parts;
  for (const ArgumentTest& condition : conditions) {
    parts.push_back(format("{} = {}", join(condition.argument, "."), describe_test(condition)));
  }
  return join(parts, " and ");
}

}  // namespace toolgate::inline ruleset

#include "ruleset/flow.h"

#include "base/format.h"
#include "base/text.h"

namespace toolgate::inline ruleset {

std::string CallLimit::key() const {
  return format("limit {} {} {}", calls, per ? per->count() : 0, tools);
}

std::string CallLimit::what_is_reached() const {
  return format("the limit of {} per {} is reached", count_of(calls, "call"),
                per ? describe(*per) : "session");
}

JudgedEffect CallLimit::passed_by(const std::string& identity,
                                  std::chrono::milliseconds wait) const {
  using std::chrono::minutes;
  const std::chrono::milliseconds rounded =
      wait > minutes(2) ? ceil<minutes>(wait) : ceil<std::chrono::seconds>(wait);
  return {.target = identity,
          .verdict = verdict,
          .rule = rule,
          .reason = format("{}; {}", what_is_reached(),
                           per ? "the next may run in " + describe(rounded)
                               : "more may run only in a new session"),
          .cause = key(),
          .rememberable = false,
          .ground = Ground::limit};
}

JudgedEffect flow_ask(const FlowSettings& flow, std::string what, std::string reason) {
  return {.target = std::move(what),
          .verdict = Verdict::ask,
          .rule = flow.rule,
          .reason = std::move(reason),
          .cause = format("{}{}", flow_cause, flow_check_names[flow.check]),
          .ground = Ground::flow};
}

}  // namespace toolgate::inline ruleset

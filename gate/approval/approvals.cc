#include "gate/approval/approvals.h"

#include <algorithm>

#include "base/async/event_loop.h"
#include "base/scope_exit.h"
#include "base/text.h"
#include "gate/approval/prompt.h"

namespace toolgate {
namespace {

constexpr std::size_t max_waiting_prompts = 256;

// Many clients give up on a call after a minute without progress.
Task<> keep_caller_waiting(const Call& call) {
  while (call.on_waiting) {
    co_await sleep_for(std::chrono::seconds(10));
    call.on_waiting();
  }
}

Task<> ask_on(Channel& channel, const Question& question, std::size_t& open_channels,
              Future<std::optional<std::string>> first) {
  std::optional<std::string> choice = co_await channel.ask(question);
  if (choice && std::ranges::find(question.choices, *choice) == question.choices.end()) {
    choice = deny_choice;
  }
  if (--open_channels == 0 || choice) first.resolve(std::move(choice));
}

Answer unanswered_because(std::string why) {
  return {.kind = Answer::Kind::unanswered, .detail = std::move(why)};
}

}  // namespace

Approvals::Approvals(LivePolicy& policy, ToolDirectory& tools, const Secrets& secrets)
    : policy_(policy), tools_(tools), secrets_(secrets), grants_(policy.workspace(), tools) {}

Task<Answer> Approvals::ask(const Call& call, const Decision& decision) {
  const Prompt prompt = make_prompt(call, grants_.ungranted(call, decision),
                                    {policy_.loaded()->places(), tools_, secrets_, has_session_});
  std::function<bool()> is_needless = [&] {
    const Decision now = policy_.loaded()->decide(call.identity, call.arguments());
    return now.verdict != Verdict::ask || grants_.ungranted(call, now).empty();
  };
  const Answer answer = co_await hold(call, prompt.question, std::move(is_needless));
  const auto offer = std::ranges::find(prompt.offers, answer.detail, &Offer::choice);
  if (offer != prompt.offers.end()) {
    grants_.remember(*offer);
    circumstances_.notify();
  }
  co_return answer;
}

Task<Answer> Approvals::hold(const Call& call, Question question,
                             std::function<bool()> is_needless) {
  if (waiting_ == max_waiting_prompts) {
    co_return unanswered_because(
        format("the limit of {} waiting prompts is reached", max_waiting_prompts));
  }
  const std::size_t held =
      call.is_from_script || (call.is_connection && call.server.empty()) ? 1 : 0;
  ++waiting_;
  holding_commands_ += held;
  const ScopeExit leave([&] {
    --waiting_;
    holding_commands_ -= held;
  });
  question.caller = call.caller;
  const auto answer = co_await unless(ask_until_timeout(call, question), until(is_needless, call));
  co_return answer.value_or(Answer{.kind = Answer::Kind::outdated});
}

Task<std::optional<std::string>> Approvals::ask_everywhere(const Question& question) {
  std::size_t open_channels = channels_.size();
  if (open_channels == 0) co_return std::nullopt;
  const Future<std::optional<std::string>> first;
  TaskSet asking;
  for (Channel* channel : channels_) asking.start(ask_on(*channel, question, open_channels, first));
  co_return co_await first;
}

void Approvals::reconsider() {
  grants_.store_changed();
  circumstances_.notify();
}

Task<Answer> Approvals::ask_until_timeout(const Call& call, const Question& question) {
  TaskSet meanwhile;
  meanwhile.start(keep_caller_waiting(call));
  const Duration timeout = policy_.loaded()->settings().ask_timeout;
  const auto asked = co_await within(timeout, ask_everywhere(question));
  if (!asked) co_return unanswered_because(format("nobody answered within {}", describe(timeout)));
  const std::optional<std::string>& choice = *asked;
  if (!choice) co_return unanswered_because("nobody could be asked here");
  if (*choice == deny_choice) co_return Answer{.kind = Answer::Kind::denied};
  co_return Answer{.kind = Answer::Kind::approved, .detail = *choice};
}

// If the caller comes back with an answer, that still counts.
Task<> Approvals::until(const std::function<bool()>& holds, const Call& call) {
  do {
    co_await circumstances_.changed();
  } while (!holds());
  if (call.until_attended) co_await call.until_attended();
  co_await idle();
}

}  // namespace toolgate

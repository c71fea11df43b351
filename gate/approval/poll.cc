#include "gate/approval/poll.h"

#include <algorithm>

namespace toolgate::gate {

namespace {

// Time for an editor to restart its language server.
constexpr std::chrono::seconds approver_grace{4};

}  // namespace

Task<Answer> Poll::first_answer() {
  if (auto earlier = take_answer()) co_return std::move(*earlier);
  TaskSet asking;
  for (Channel* channel : audience_.channels) {
    if (question_.approvers.empty()) asking.start(ask_on(*channel));
  }
  std::chrono::steady_clock::time_point patient_until;
  while (true) {
    if (auto answer = take_answer()) co_return std::move(*answer);
    const auto now = audience_.clock.now();
    if (audience_.has_page || audience_.board->is_attended() || call_ == nullptr)
      patient_until = now + approver_grace;
    if (open_channels_ == 0 && (!is_posted() || now >= patient_until))
      co_return Unanswered{"nobody could be asked here"};
    if (open_channels_ == 0 && question_.caller != nullptr) question_.caller->go_on_as_task();
    co_await audience_.news.changed();
    // An approver's answer is left for the retry, unless this call's maker still wants the result.
    if (call_ == nullptr) continue;
    const bool is_wanted = co_await call_->until_attended();
    if (!is_wanted) co_return Unanswered{"its client had gone"};
  }
}

std::optional<Answer> Poll::withdraw() {
  const auto given = is_posted() ? posting_->withdraw() : std::nullopt;
  return given ? std::optional(answer_from(*given, true)) : std::nullopt;
}

Answer Poll::answer_from(const state::BoardAnswer& given, bool by_approver) const {
  if (given.choice == state::deny_choice ||
      std::ranges::count(question_.choices, given.choice) == 0)
    return Declined{given.note, given.by};
  return Accepted{given.choice, by_approver, given.by};
}

// The board is where the race is settled, also for the session's own channels.
std::optional<Answer> Poll::take_answer() {
  if (const auto given = is_posted() ? posting_->take_answer() : std::nullopt)
    return answer_from(*given, true);
  if (!channels_choice_) return std::nullopt;
  return withdraw().value_or(answer_from({.choice = *channels_choice_}, false));
}

Task<> Poll::ask_on(Channel& channel) {
  ++open_channels_;
  std::optional<std::string> chosen = co_await channel.ask(question_);
  --open_channels_;
  if (!channels_choice_) channels_choice_ = std::move(chosen);
  audience_.news.notify();
}

}  // namespace toolgate::gate

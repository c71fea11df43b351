#include "gate/approval/approvals.h"

#include <algorithm>
#include <utility>

#include "base/async/event_loop.h"
#include "base/digest.h"
#include "base/scope_exit.h"
#include "base/text.h"
#include "gate/approval/edit_preview.h"
#include "gate/approval/posted_call.h"
#include "gate/approval/prompt.h"
#include "state/prompts/prompt_board.h"

namespace toolgate {
namespace {

constexpr std::size_t max_waiting_prompts = 256;
constexpr std::size_t max_posted_argument_bytes = std::size_t{8} << 20U;
// Time for an editor to restart its language server.
constexpr std::chrono::seconds approver_grace{4};

// Many clients give up on a call after a minute without progress.
Task<> keep_caller_waiting(const Call& call) {
  while (call.on_waiting) {
    co_await sleep_for(std::chrono::seconds(10));
    call.on_waiting();
  }
}

Answer unanswered_because(std::string why) {
  return {.kind = Answer::Kind::unanswered, .detail = std::move(why)};
}

Answer answer_from(const BoardAnswer& given, const Question& question) {
  if (given.choice == deny_choice || std::ranges::count(question.choices, given.choice) == 0)
    return {.kind = Answer::Kind::denied, .detail = given.note};
  return {.kind = Answer::Kind::approved, .detail = given.choice, .is_from_approver = true};
}

// What an answer was given to. Line numbers are left out, since they move.
std::string subject_of(const std::vector<JudgedEffect>& asks, const Question& question) {
  std::vector<std::string> parts = question.choices;
  for (const JudgedEffect& effect : asks)
    parts.insert(parts.end(), {std::string(name_of(effect.kind)), effect.target, effect.cause});
  return json_string_array(parts);
}

}  // namespace

// One question, on the board and on the session's own channels.
struct Approvals::Poll {
  const Question& question;
  PromptBoard::Posting* posting = nullptr;
  std::function<Task<bool>()> until_attended;
  bool waits_for_approver = false;  // Even while none is there.
  std::size_t open_channels = 0;
  std::optional<std::string> choice;

  bool is_posted() const { return posting != nullptr && !posting->is_gone; }

  Task<> ask_on(Channel& channel, Condition& news) {
    ++open_channels;
    std::optional<std::string> chosen = co_await channel.ask(question);
    --open_channels;
    if (!choice) choice = std::move(chosen);
    news.notify();
  }
};

Approvals::Approvals(LivePolicy& policy, ToolDirectory& tools, const Secrets& secrets)
    : policy_(policy),
      tools_(tools),
      secrets_(secrets),
      grants_(policy.workspace(), tools),
      board_(std::make_unique<PromptBoard>(policy.workspace().folders.state,
                                           policy.workspace().project.root, news_)) {}

Approvals::~Approvals() = default;

void Approvals::outlive_process(std::string session) {
  lasting_session_ = std::move(session);
  if (!lasting_session_.empty()) grants_.store_session_as(lasting_session_);
  board_->outlive_process();
}

Task<Answer> Approvals::ask(const Call& call, const Decision& decision) {
  const std::vector<JudgedEffect> asks = grants_.ungranted(call, decision);
  const Prompt prompt = make_prompt(call, decision, asks,
                                    {policy_.loaded()->places(), tools_, secrets_, has_session_});
  BoardRequest request =
      request_for(call, subject_of(asks, prompt.question), [this](const Call& held) {
        const Decision now =
            policy_.loaded()->decide_in(held.folder, held.identity, held.arguments());
        return now.verdict != Verdict::ask || grants_.ungranted(held, now).empty();
      });
  const auto preview_now = [&] { return preview_edit(call, decision, *policy_.loaded()); };
  std::optional<EditPreview> preview = preview_now();
  const std::string basis = request.basis = basis_of(preview);
  request.describe = [&] {
    return posted_call(call, decision, prompt, std::exchange(preview, std::nullopt),
                       policy_.workspace(), secrets_);
  };
  request.takes_effect = [this, offers = prompt.offers](const std::string& choice) {
    return remember(offers, choice);
  };
  const Answer answer = co_await post_and_wait(call, prompt.question, std::move(request));
  if (answer.kind != Answer::Kind::approved) co_return answer;
  if (answer.is_from_approver && answer.detail == once_choice && basis_of(preview_now()) != basis)
    co_return Answer{.kind = Answer::Kind::outdated};
  remember(prompt.offers, answer.detail);
  co_return answer;
}

Task<Answer> Approvals::hold(const Call& call, Question question,
                             std::function<bool(const Call&)> is_needless) {
  BoardRequest request = request_for(call, question.text, std::move(is_needless));
  request.describe = [&] { return posted_question(question, policy_.workspace()); };
  co_return co_await post_and_wait(call, question, std::move(request));
}

Task<std::optional<std::string>> Approvals::ask_everywhere(const Question& question) {
  BoardRequest request;
  request.describe = [&] { return posted_question(question, policy_.workspace()); };
  Poll poll{.question = question,
            .posting = board_->post(std::move(request)).value_or(nullptr),
            .waits_for_approver = true};
  const ScopeExit leave([&] {
    if (poll.posting != nullptr) board_->leave(*poll.posting);
  });
  const Answer answer = co_await first_answer(poll);
  if (answer.kind == Answer::Kind::unanswered) co_return std::nullopt;
  co_return answer.kind == Answer::Kind::approved ? answer.detail : std::string(deny_choice);
}

void Approvals::reconsider() {
  grants_.store_changed();
  circumstances_.notify();
  board_->withdraw_needless();
}

// It has no key if the call is too large to post.
BoardRequest Approvals::request_for(const Call& call, std::string_view subject,
                                    std::function<bool(const Call&)> is_needless) {
  BoardRequest request{.kept_bytes = call.arguments_text.size()};
  Call kept{.identity = call.identity,
            .arguments_text = call.arguments_text,
            .server = call.server,
            .folder = call.folder};
  request.is_needless = [kept = std::move(kept), test = std::move(is_needless)] {
    return test(kept);
  };
  if (request.kept_bytes > max_posted_argument_bytes) return request;
  const Workspace& workspace = policy_.workspace();
  const std::string who = json_string_array({workspace.project.root, workspace.options.agent,
                                             lasting_session_, call.identity.text(), call.server,
                                             tools_.binding(call.server, call.identity.text())});
  request.key = sha256({who, canonical_json(call.arguments()), subject});
  return request;
}

bool Approvals::remember(const std::vector<Offer>& offers, const std::string& choice) {
  const auto offer = std::ranges::find(offers, choice, &Offer::choice);
  if (offer == offers.end()) return false;
  grants_.remember(*offer);
  circumstances_.notify();
  board_->withdraw_needless();
  return true;
}

Task<Answer> Approvals::post_and_wait(const Call& call, Question question, BoardRequest request) {
  if (waiting_ == max_waiting_prompts) {
    co_return unanswered_because(
        format("the limit of {} waiting prompts is reached", max_waiting_prompts));
  }
  const std::function<bool()> is_needless = request.is_needless;
  Result<PromptBoard::Posting*> posted =
      fail("its arguments are past the limit of {} MiB", max_posted_argument_bytes >> 20U);
  if (!request.key.empty()) posted = board_->post(std::move(request));
  question.caller = call.caller;
  Poll poll{.question = question,
            .posting = posted.value_or(nullptr),
            .until_attended = call.until_attended};

  const std::size_t held =
      call.is_from_script || (call.is_connection && call.server.empty()) ? 1 : 0;
  ++waiting_;
  holding_commands_ += held;
  const ScopeExit leave([&] {
    --waiting_;
    holding_commands_ -= held;
    if (poll.posting != nullptr) board_->leave(*poll.posting);
  });
  std::optional<Answer> answer =
      co_await unless(ask_until_timeout(call, poll), until(is_needless, call));
  if (!answer) {
    // A deny that came at the same moment still holds.
    const auto given = poll.is_posted() ? board_->withdraw(*poll.posting) : std::nullopt;
    co_return given ? answer_from(*given, question) : Answer{.kind = Answer::Kind::outdated};
  }
  answer->stays_open = poll.is_posted();
  if (answer->kind == Answer::Kind::unanswered && !posted)
    answer->detail += format(" (no approver can be shown it: {})", posted.error().message);
  co_return std::move(*answer);
}

Task<Answer> Approvals::ask_until_timeout(const Call& call, Poll& poll) {
  TaskSet meanwhile;
  meanwhile.start(keep_caller_waiting(call));
  const Duration timeout = std::min(policy_.loaded()->settings().ask_timeout, longest_wait_);
  const auto answer = co_await within(timeout, first_answer(poll));
  co_return answer.value_or(
      unanswered_because(format("nobody answered within {}", describe(timeout))));
}

// The board is where the race is settled, also for the session's own channels.
Task<Answer> Approvals::first_answer(Poll& poll) {
  const auto from_board = [&] {
    return poll.is_posted() ? board_->take_answer(*poll.posting) : std::nullopt;
  };
  if (const auto earlier = from_board()) co_return answer_from(*earlier, poll.question);
  TaskSet asking;
  for (Channel* channel : channels_) asking.start(poll.ask_on(*channel, news_));

  std::chrono::steady_clock::time_point patient_until;
  while (true) {
    std::optional<BoardAnswer> given = from_board();
    if (!given && poll.choice) {
      if (poll.is_posted()) given = board_->withdraw(*poll.posting);
      if (!given) {
        Answer own = answer_from({.choice = *poll.choice}, poll.question);
        own.is_from_approver = false;
        co_return own;
      }
    }
    if (given) co_return answer_from(*given, poll.question);

    const auto now = std::chrono::steady_clock::now();
    if (board_->is_attended() || poll.waits_for_approver) patient_until = now + approver_grace;
    if (poll.open_channels == 0 && (!poll.is_posted() || now >= patient_until))
      co_return unanswered_because("nobody could be asked here");
    co_await news_.changed();
    // An approver's answer is left for the retry, unless this call's maker still wants the result.
    if (!poll.until_attended) continue;
    const bool is_wanted = co_await poll.until_attended();
    if (!is_wanted) co_return unanswered_because("its client had gone");
  }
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

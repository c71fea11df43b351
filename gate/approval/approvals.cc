#include "gate/approval/approvals.h"

#include <algorithm>

#include "base/digest.h"
#include "base/scope_exit.h"
#include "base/telemetry/metrics.h"
#include "base/text.h"
#include "gate/approval/posted_call.h"

namespace toolgate::gate {

namespace {

constexpr std::size_t max_waiting_prompts = 256;
constexpr std::size_t max_posted_argument_bytes = std::size_t{8} << 20U;

// Many clients give up on a call after a minute without progress.
Task<> keep_caller_waiting(const Call& call, const Clock& clock) {
  while (true) {
    co_await clock.sleep(std::chrono::seconds(10));
    call.show_life();
  }
}

// What an answer was given to. Line numbers are left out, since they move.
std::string subject_of(const std::vector<JudgedEffect>& asks, const Question& question) {
  std::vector<std::string> parts = question.choices;
  for (const JudgedEffect& effect : asks)
    parts.insert(parts.end(), {std::string(name_of(effect.kind)), effect.target, effect.cause});
  return json_string_array(parts);
}

}  // namespace

Approvals::Approvals(Gate& gate, const SessionInfo& session, const KnownTools& tools,
                     StandpointOf standpoint_of)
    : gate_(gate),
      session_(session),
      tools_(tools),
      standpoint_of_(std::move(standpoint_of)),
      grants_(gate, session, tools),
      audience_{gate.clock()} {
  audience_.board = gate.stores().open_board({session.project, session.terms.retries_in_new_process,
                                              audience_.news, session.terms.on_prompt});
  audience_.has_page = !gate.page_url().empty();
}

Task<Answer> Approvals::ask(const Call& call, const Decision& decision) {
  const std::vector<JudgedEffect> asks = grants_.ungranted(call, decision);
  Prompt prompt = make_prompt(
      call, decision, asks,
      {gate_.policy()->places(), tools_, gate_.secrets(), session_.terms.remembers_answers});
  Approvers& approvers = prompt.question.approvers;
  for (const JudgedEffect& effect : asks)
    approvers.insert(approvers.end(), effect.approvers.begin(), effect.approvers.end());
  if (!approvers.empty() && !audience_.has_page)
    co_return Unanswered{"its rule names approvers, and only a [gateway] knows who answers"};
  const auto preview_now = [&] { return preview_edit(call, decision, *gate_.policy()); };
  std::optional<EditPreview> preview = preview_now();
  const std::string basis = basis_of(preview);

  state::BoardRequest request{.key = key_for(call, subject_of(asks, prompt.question)),
                              .basis = basis,
                              .is_needless = is_settled(call, decision)};
  request.describe = [&] {
    return posted_call(call, decision, prompt, std::exchange(preview, std::nullopt),
                       gate_.workspace(), gate_.secrets());
  };
  request.takes_effect = std::bind_front(&Approvals::remember, this, prompt.offers);

  const Answer answer = co_await post_and_wait(call, prompt.question, std::move(request));
  if (const auto* accepted = std::get_if<Accepted>(&answer)) {
    if (accepted->by_approver && accepted->choice == state::once_choice &&
        basis_of(preview_now()) != basis)
      co_return Outdated();
    remember(prompt.offers, accepted->choice);
  }
  co_return answer;
}

Task<Answer> Approvals::hold(const Call& call, Question question,
                             std::function<bool()> is_needless) {
  if (audience_.has_page) co_return Unanswered{"only those who run the gateway can accept that"};
  state::BoardRequest request{.key = key_for(call, question.text),
                              .is_needless = std::move(is_needless)};
  request.describe = [&] { return posted_question(question, gate_.workspace()); };
  co_return co_await post_and_wait(call, question, std::move(request));
}

Task<std::optional<std::string>> Approvals::ask_everywhere(const Question& question) {
  if (audience_.has_page) co_return std::nullopt;  // No caller speaks for a whole team.
  state::BoardRequest request;
  request.describe = [&] { return posted_question(question, gate_.workspace()); };
  Poll poll(audience_, question, audience_.board->post(std::move(request)).value_or(nullptr),
            nullptr);
  const Answer answer = co_await poll.first_answer();
  if (std::holds_alternative<Unanswered>(answer)) co_return std::nullopt;
  const auto* accepted = std::get_if<Accepted>(&answer);
  co_return accepted != nullptr ? accepted->choice : std::string(state::deny_choice);
}

Duration Approvals::time_waited(const std::string& server) const {
  const auto found = waits_.find(server);
  return found == waits_.end() ? Duration() : found->second.elapsed();
}

void Approvals::reconsider() {
  reconsidering_.start(withdraw_needless());
}

Task<> Approvals::withdraw_needless() {
  co_await grants_.catch_up();
  circumstances_.notify();
  audience_.board->withdraw_needless();
}

// A decision that takes a walk stands until the policy changes, and is then made anew by the call.
std::function<bool()> Approvals::is_settled(const Call& call, const Decision& decision) const {
  return [this, kept = Call{call.identity, call.arguments_text, call.server},
          standpoint = standpoint_of_(call), decision, policy = gate_.policy()] {
    const auto anew = gate_.policy()->decide_at_once(standpoint, kept.identity, kept.arguments());
    if (!anew && policy != gate_.policy()) return true;
    Decision now = anew.value_or(decision);
    for (const JudgedEffect& effect : decision.effects) {
      if (anew && effect.ground != Ground::call && gate_.policy()->settings().looks_back())
        now.add(effect);
    }
    return now.verdict != Verdict::ask || grants_.ungranted(kept, now).empty();
  };
}

// Empty if the call is too large to post.
std::string Approvals::key_for(const Call& call, std::string_view subject) const {
  if (call.arguments_text.size() > max_posted_argument_bytes) return "";
  // A person's retry may come in another session.
  const std::string& person = gate_.person().name;
  const std::string who = json_string_array(
      {session_.project, session_.agent, person.empty() ? session_.terms.shared_id : person,
       call.identity.text(), call.server, tools_.binding(call.server, call.identity.text())});
  return sha256({who, canonical_json(call.arguments()), subject});
}

bool Approvals::remember(const std::vector<Offer>& offers, const std::string& choice) {
  const auto offer = std::ranges::find(offers, choice, &Offer::choice);
  if (offer == offers.end()) return false;
  grants_.remember(*offer);
  reconsider();
  return true;
}

Task<Answer> Approvals::post_and_wait(const Call& call, Question question,
                                      state::BoardRequest request) {
  if (waiting_.size() == max_waiting_prompts)
    co_return Unanswered{format("the limit of {} waiting prompts is reached", max_waiting_prompts)};
  if (!changes_) changes_ = gate_.on_change([this] { reconsider(); });
  gate_.follow();
  const std::function<bool()> is_needless = request.is_needless;
  request.kept_bytes = call.arguments_text.size();
  Result<std::unique_ptr<state::Posting>> posted =
      fail("its arguments are past the limit of {} MiB", max_posted_argument_bytes >> 20U);
  if (!request.key.empty()) posted = audience_.board->post(std::move(request));
  question.caller = call.caller();
  Poll poll(audience_, question, posted ? std::move(*posted) : nullptr, &call);
  waiting_.insert(&call);
  const Gauge::Held counted(metrics().waiting_prompts);
  const std::optional<std::string> held_up = call.holds_up();
  if (held_up) waits_[*held_up].start();
  const ScopeExit leave([&] {
    waiting_.erase(&call);
    if (held_up) waits_[*held_up].stop();
  });

  std::optional<Answer> answer =
      co_await unless(ask_until_timeout(call, poll), until(is_needless, call));
  // A deny that came at the same moment still holds.
  if (!answer) co_return poll.withdraw().value_or(Outdated());
  if (auto* unanswered = std::get_if<Unanswered>(&*answer)) {
    unanswered->stays_open = poll.is_posted();
    if (!posted)
      unanswered->why += format(" (no approver can be shown it: {})", posted.error().message);
  }
  co_return std::move(*answer);
}

Task<Answer> Approvals::ask_until_timeout(const Call& call, Poll& poll) {
  TaskSet meanwhile;
  meanwhile.start(keep_caller_waiting(call, gate_.clock()));
  const Duration timeout =
      std::min(gate_.policy()->settings().ask_timeout, session_.terms.longest_wait);
  const auto answer = co_await unless(unless(poll.first_answer(), gate_.until_waiting_stops()),
                                      gate_.clock().sleep(timeout));
  if (!answer) co_return Unanswered{format("nobody answered within {}", describe(timeout))};
  co_return answer->value_or(Unanswered{"the gate stopped before anybody answered"});
}

// If the caller comes back with an answer, that still counts.
Task<> Approvals::until(const std::function<bool()>& holds, const Call& call) {
  do {
    co_await circumstances_.changed();
  } while (!holds());
  co_await call.until_attended();
  co_await idle();
}

}  // namespace toolgate::gate

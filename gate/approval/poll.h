// One question, on the board and on a session's own channels. The first answer wins.
#pragma once

#include <span>
#include <variant>

#include "base/async/event_loop.h"
#include "gate/call/call.h"
#include "gate/call/channel.h"
#include "state/prompts/prompt_board.h"

namespace toolgate::gate {

struct Accepted {
  std::string choice;
  bool by_approver = false;  // Only they are shown a file's text.
  std::string by;
};

struct Declined {
  std::string note;
  std::string by;
};

struct Unanswered {
  std::string why;
  bool stays_open = false;  // An approver can still answer it, for the retry.
};

struct Outdated {};  // A grant, the policy or the previewed file has changed; decide again.

using Answer = std::variant<Outdated, Accepted, Declined, Unanswered>;

// Those who can be asked.
struct Audience {
  const Clock& clock;
  Condition news;  // From any of them.
  std::unique_ptr<state::PromptBoard> board;
  std::vector<Channel*> channels;
  bool has_page = false;  // Where a prompt can be answered at any time.
};

class Poll {
 public:
  // Each must outlive this. With no `call` that waits, it waits for an approver to come.
  Poll(Audience& audience, const Question& question, std::unique_ptr<state::Posting> posting,
       const Call* call)
      : audience_(audience), question_(question), posting_(std::move(posting)), call_(call) {}

  Task<Answer> first_answer();
  // With the answer that came at the same moment, if one did.
  std::optional<Answer> withdraw();
  bool is_posted() const { return posting_ && posting_->is_open(); }

 private:
  Answer answer_from(const state::BoardAnswer& given, bool by_approver) const;
  std::optional<Answer> take_answer();
  Task<> ask_on(Channel& channel);

  Audience& audience_;
  const Question& question_;
  std::unique_ptr<state::Posting> posting_;
  const Call* call_;
  std::size_t open_channels_ = 0;
  std::optional<std::string> channels_choice_;
};

}  // namespace toolgate::gate

// Holds a call while a person is asked on every channel there is. The first answer wins.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/async/future.h"
#include "base/secrets.h"
#include "gate/approval/grants.h"
#include "gate/call/channel.h"
#include "gate/policy/live_policy.h"

namespace toolgate {

class PromptBoard;
struct BoardRequest;

struct Answer {
  enum class Kind : std::uint8_t {
    approved,    // `detail` is the choice.
    denied,      // `detail` is the person's note, if any.
    unanswered,  // `detail` says why.
    outdated,    // A grant, the policy or the previewed file has changed; decide again.
  };

  Kind kind = Kind::denied;
  std::string detail;
  bool stays_open = false;        // An approver can still answer it, for the retry.
  bool is_from_approver = false;  // Only they are shown a file's text.
};

class Approvals {
 public:
  Approvals(LivePolicy& policy, ToolDirectory& tools, const Secrets& secrets);
  Approvals(const Approvals&) = delete;
  Approvals& operator=(const Approvals&) = delete;
  ~Approvals();

  void add_channel(Channel& channel) { channels_.push_back(&channel); }
  void offer_no_session() { has_session_ = false; }
  // For a gate whose retry comes in a new process. That one gets the answer if it has the same
  // project, agent and `session`, whose grants then outlive the process too.
  void outlive_process(std::string session = "");
  void wait_at_most(std::chrono::milliseconds limit) { longest_wait_ = limit; }

  std::vector<JudgedEffect> ungranted(const Call& call, const Decision& decision) {
    return grants_.ungranted(call, decision);
  }

  Task<Answer> ask(const Call& call, const Decision& decision);

  // Any other question that holds a call up. It is withdrawn once `is_needless`, which may be
  // asked long after the call has ended.
  Task<Answer> hold(const Call& call, Question question,
                    std::function<bool(const Call&)> is_needless);
  // Any question, with no time limit. Nothing if nobody can be asked.
  Task<std::optional<std::string>> ask_everywhere(const Question& question);

  // Whether a running command waits for an answer, to its connection or to its script's call.
  bool holds_up_a_command() const { return holding_commands_ > 0; }

  // The policy or the store changed, so waiting calls may be settled.
  void reconsider();

 private:
  struct Poll;

  BoardRequest request_for(const Call& call, std::string_view subject,
                           std::function<bool(const Call&)> is_needless);
  bool remember(const std::vector<Offer>& offers, const std::string& choice);
  Task<Answer> post_and_wait(const Call& call, Question question, BoardRequest request);
  Task<Answer> ask_until_timeout(const Call& call, Poll& poll);
  Task<Answer> first_answer(Poll& poll);
  Task<> until(const std::function<bool()>& holds, const Call& call);

  LivePolicy& policy_;
  ToolDirectory& tools_;
  const Secrets& secrets_;
  Grants grants_;
  std::vector<Channel*> channels_;
  bool has_session_ = true;
  std::size_t waiting_ = 0;
  std::size_t holding_commands_ = 0;
  std::string lasting_session_;
  std::chrono::milliseconds longest_wait_ = std::chrono::milliseconds::max();
  Condition circumstances_;
  Condition news_;  // From any channel.
  std::unique_ptr<PromptBoard> board_;
};

}  // namespace toolgate

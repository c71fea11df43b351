// Holds a call while a person is asked on every channel there is. The first answer wins.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/async/future.h"
#include "gate/approval/channel.h"
#include "gate/approval/grants.h"
#include "gate/audit/secrets.h"
#include "gate/policy/live_policy.h"

namespace toolgate {

struct Answer {
  enum class Kind : std::uint8_t {
    approved,  // `detail` is the choice.
    denied,
    unanswered,  // `detail` says why.
    outdated,    // A new grant or policy made the question needless; decide again.
  };

  Kind kind = Kind::denied;
  std::string detail;
};

class Approvals {
 public:
  Approvals(LivePolicy& policy, ToolDirectory& tools, const Secrets& secrets);

  void add_channel(Channel& channel) { channels_.push_back(&channel); }
  void offer_no_session() { has_session_ = false; }

  std::vector<JudgedEffect> ungranted(const Call& call, const Decision& decision) {
    return grants_.ungranted(call, decision);
  }

  Task<Answer> ask(const Call& call, const Decision& decision);

  // Any other question that holds a call up. It is withdrawn once `is_needless`.
  Task<Answer> hold(const Call& call, Question question, std::function<bool()> is_needless);
  // Any question, with no time limit. Nothing if no channel could answer.
  Task<std::optional<std::string>> ask_everywhere(const Question& question);

  // Whether a running command waits for an answer, to its connection or to its script's call.
  bool holds_up_a_command() const { return holding_commands_ > 0; }

  // The policy or the store changed, so waiting calls may be settled.
  void reconsider();

 private:
  Task<Answer> ask_until_timeout(const Call& call, const Question& question);
  Task<> until(const std::function<bool()>& holds, const Call& call);

  LivePolicy& policy_;
  ToolDirectory& tools_;
  const Secrets& secrets_;
  Grants grants_;
  std::vector<Channel*> channels_;
  bool has_session_ = true;
  std::size_t waiting_ = 0;
  std::size_t holding_commands_ = 0;
  Condition circumstances_;
};

}  // namespace toolgate

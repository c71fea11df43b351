// Holds a call while a person is asked, until they answer or need not any more.
#pragma once

#include <map>

#include "gate/approval/grants.h"
#include "gate/approval/poll.h"

namespace toolgate::gate {

class Approvals {
 public:
  Approvals(Gate& gate, const SessionInfo& session, const KnownTools& tools,
            StandpointOf standpoint_of);

  void add_channel(Channel& channel) { audience_.channels.push_back(&channel); }
  Grants& grants() { return grants_; }

  Task<Answer> ask(const Call& call, const Decision& decision);
  // Any other question that holds a call up. It is withdrawn once `is_needless`, which may be
  // asked long after the call has ended.
  Task<Answer> hold(const Call& call, Question question, std::function<bool()> is_needless);
  // Any question, with no time limit. Nothing if nobody can be asked.
  Task<std::optional<std::string>> ask_everywhere(const Question& question);

  // For how long in all a server, or with "" the commands, have had to wait for answers.
  Duration time_waited(const std::string& server) const;
  // Something has changed that may settle waiting calls.
  void reconsider();

 private:
  std::function<bool()> is_settled(const Call& call, const Decision& decision) const;
  std::string key_for(const Call& call, std::string_view subject) const;
  bool remember(const std::vector<Offer>& offers, const std::string& choice);
  Task<Answer> post_and_wait(const Call& call, Question question, state::BoardRequest request);
  Task<Answer> ask_until_timeout(const Call& call, Poll& poll);
  Task<> until(const std::function<bool()>& holds, const Call& call);
  Task<> withdraw_needless();

  Gate& gate_;
  const SessionInfo& session_;
  const KnownTools& tools_;
  StandpointOf standpoint_of_;
  Grants grants_;
  Audience audience_;
  std::set<const Call*> waiting_;
  std::map<std::string, Stopwatch> waits_;  // By what `Call::holds_up`.
  Condition circumstances_;
  Subscription changes_;  // From the first prompt on.
  TaskSet reconsidering_;
};

}  // namespace toolgate::gate

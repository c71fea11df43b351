// One sandbox's supervisor, as the gate sees it: each act that the policy does not simply allow
// goes through the pipeline like any call.
#pragma once

#include <map>
#include <memory>

#include "base/async/mailbox.h"
#include "gate/acts/answers.h"
#include "gate/acts/port_uses.h"
#include "gate/pipeline/pipeline.h"
#include "sandbox/process.h"
#include "sandbox/supervisor/supervisor.h"

namespace toolgate::gate {

class Supervision {
 public:
  struct Terms {
    std::string server;                  // Empty for a command.
    std::string line;                    // What the sandbox was started for.
    std::vector<JudgedEffect> judged;    // Those of the call that started it.
    std::vector<JudgedEffect> answered;  // Those of them that were approved as acts.
    std::shared_ptr<state::Recorder> recorder;
    std::shared_ptr<sandbox::SessionSockets> sockets;
    PortUses::Terms ports;
    bool judges_first_program = false;
    std::function<void(const std::string& refusal)> report;
  };

  // Readies the launch, whose plan was made from `rules`. Null if that plan is not supervised.
  // `launched` is as for `Supervisor::make`.
  static Result<std::unique_ptr<Supervision>> prepare(Session& session, sandbox::Launch& launch,
                                                      sandbox::SharedRules rules, Terms terms,
                                                      Fd launched = {});
  Supervision(Session& session, Terms terms) : session_(session), terms_(std::move(terms)) {}
  ~Supervision();

  // Once the launch has been started.
  Result<> begin();
  // Reports what a program's own output would hide, since the last time: that it has read
  // placeholders or tried to save them, and that it went on after a refused deletion.
  void sum_up();

 private:
  Task<> attend(sandbox::Inquiry inquiry);
  Task<sandbox::Cleared> clear(sandbox::Inquiry& inquiry);
  std::optional<bool> earlier_answer(const sandbox::Objection& act);
  bool is_being_asked(const sandbox::Objections& acts) const;
  Task<bool> put_to_pipeline(const sandbox::Inquiry& inquiry, sandbox::Objections acts);
  std::string arguments_for(const sandbox::Inquiry& inquiry, const sandbox::Objections& acts) const;
  void follow_policy();
  void report_stand_ins();
  Task<> follow_stand_ins();

  Session& session_;
  Terms terms_;
  bool is_staged_ = false;
  bool has_stand_ins_ = false;
  bool has_refused_deletion_ = false;
  std::shared_ptr<const Policy> policy_;
  Bursts bursts_;
  PortUses ports_{session_.gate, terms_.ports, terms_.report};
  std::vector<std::string> temporary_files_;  // That only an approval of their neighbour let in.
  std::set<const sandbox::Objections*> being_asked_;
  Condition answered_;
  Mailbox mailbox_;
  std::unique_ptr<sandbox::Supervisor> supervisor_;
  Subscription changes_ = session_.gate.on_change([this] { follow_policy(); });
  std::map<std::uint64_t, TaskSet::Id> inquiries_;
  TaskSet attending_;
};

}  // namespace toolgate::gate

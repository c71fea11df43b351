// A call on its way, with its latest decision, and each step that the pipeline takes it through.
#pragma once

#include "gate/pipeline/tool.h"
#include "gate/session/session.h"

namespace toolgate::gate {

class Passage {
 public:
  Passage(Session& session, Call& call, const Tool& tool)
      : session_(session), call_(call), tool_(tool), record_(session.audit, call, judgement_) {}
  ~Passage() { session_.running_approved.erase(&approved_); }

  Task<StepEnd> decide();
  Task<StepEnd> prepare_tool();
  // By grants, by the person, or by leaving them to the call's maker.
  Task<StepEnd> answer_asks();
  Task<StepEnd> wait_for_maker();
  // Counts it, and notes what the model wrote.
  Task<StepEnd> enter_in_memory();

  std::vector<HookSettings> hooks(HookStage stage) const {
    return policy_->hooks(stage, call_.identity);
  }
  Task<Refusable<>> run_before_hook(const HookSettings& hook);
  AuditEntry& record() { return record_; }
  // For a call that was admitted.
  Permit permit();
  const Decision& decision() const { return judgement_.decision; }
  const std::vector<JudgedEffect>& left_to_maker() const { return left_to_maker_; }

 private:
  Task<> decide_off_loop();
  Task<> look_back();
  bool is_approved(const JudgedEffect& effect) const;
  Task<StepEnd> ask_person();
  StepEnd go_on_unless_outdated() const;

  Session& session_;
  Call& call_;
  const Tool& tool_;
  std::shared_ptr<const Policy> policy_;
  Judgement judgement_;
  Approved approved_;
  std::vector<JudgedEffect> left_to_maker_;
  AuditEntry record_;
};

}  // namespace toolgate::gate

// What a session has read and how often it has called, as far as `[flow]` and `[[limit]]` care.
#pragma once

#include "gate/call/call.h"
#include "gate/call/session_info.h"
#include "gate/gate.h"

namespace toolgate::gate {

class Memory {
 public:
  Memory(const Gate& gate, MemoryName name);

  // Its name, for another that is to use it while this one lasts.
  const std::string& share();

  // What its past has to say about a call that the rules do not deny.
  Task<std::vector<JudgedEffect>> judge(const Call& call, const Decision& decision);
  // For a call that is cleared. False if another has taken the last place under a limit meanwhile.
  Task<Refusable<bool>> admit(const Call& call, const Decision& decision);
  // If this fails, the result must be withheld.
  Task<Refusable<>> take_result(const Call& call, const Decision& decision, std::string result);
  Task<Result<>> take_text(state::Author author, std::string label, std::string text);

 private:
  void hold();
  Task<std::vector<JudgedEffect>> judge_flow(const Call& call, const Policy& policy);
  Future<Result<state::Waits>> count(const std::vector<CallLimit>& limits, const Decision& decision,
                                     state::Counting counting);

  const Gate& gate_;
  MemoryName name_;
  std::optional<std::shared_ptr<void>> held_;
};

// Whether `[flow]` has a say in the call.
bool is_checked_for_flow(const Call& call, const Decision& decision, const Policy& policy);

}  // namespace toolgate::gate

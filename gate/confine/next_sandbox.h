// Builds the sandbox of a session's next command while the session is idle, on the guess that it
// will be like the last.
#pragma once

#include "gate/confine/surveyor.h"
#include "sandbox/spare.h"

namespace toolgate::gate {

class NextSandbox {
 public:
  NextSandbox() = default;
  NextSandbox(const NextSandbox&) = delete;
  NextSandbox& operator=(const NextSandbox&) = delete;
  ~NextSandbox() { drop(); }

  struct Guess {
    std::shared_ptr<Surveyor> surveyor;
    sandbox::SharedRules rules;
    sandbox::PlanRequest request;
    int network = -1;  // As in `Launch`. Both must stay open until `drop`.
    int processes = -1;
  };

  void prepare(Guess guess);
  // Before a plan is made. What is being built is finished, and nothing is begun.
  Task<> settle();
  // Null unless it fits. Either way none is left.
  std::unique_ptr<sandbox::Spare> take(const sandbox::Launch& launch);
  void drop();

 private:
  Task<> keep_one(Guess guess);
  void end_spare();

  std::unique_ptr<sandbox::Spare> spare_;
  TaskSet keeping_;
};

}  // namespace toolgate::gate

// Which acts an earlier answer covers: one about the call that led to them, or about the act
// before.
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "sandbox/supervisor/objection.h"

namespace toolgate::gate {

// Whether an act is what a call was allowed or approved to do, or a usual step on the way to it.
bool carries_out(const sandbox::Objection& act, const JudgedEffect& judged);

// Acts under one rule that follow each other closely. The answer to the first holds for all.
class Bursts {
 public:
  using Time = std::chrono::steady_clock::time_point;
  enum class Answer : std::uint8_t { allowed, declined, denied };

  void add(const JudgedEffect& effect, Answer answer, Time now);
  // Whether it is allowed, if a burst covers it. That burst then goes on.
  std::optional<bool> answer_to(const sandbox::Objection& act, Time now);
  // Time in which a person was asked is no pause.
  void prolong(Time since, Time now);
  void clear() { bursts_.clear(); }

 private:
  struct Burst {
    JudgedEffect effect;
    Answer answer;
    Time last;
  };

  std::vector<Burst> bursts_;
};

// Whether one prompt would do for both.
bool are_alike(const JudgedEffect& first, const JudgedEffect& next);

}  // namespace toolgate::gate

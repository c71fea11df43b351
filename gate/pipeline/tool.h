// What would run a call, as the pipeline sees it.
#pragma once

#include <functional>

#include "gate/pipeline/permit.h"
#include "rpc/reply.h"

namespace toolgate::gate {

// The world may change during any wait, so a step that waited leads back to a new decision.
enum class Next : std::uint8_t { go_on, decide_again };
using StepEnd = Refusable<Next>;

struct Tool {
  std::function<Task<rpc::Reply>(const Permit&)> run;
  // Before anyone is asked: gets it ready, or refuses what could not work whatever the answer.
  std::function<Task<StepEnd>(const Call&, const Decision&)> prepare =
      [](const Call&, const Decision&) { return ready<StepEnd>(Next::go_on); };
};

}  // namespace toolgate::gate

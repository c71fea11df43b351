// One call's progress: first the gate's, while a person is asked, then the server's.
#pragma once

#include <functional>

#include "rpc/peer.h"

namespace toolgate::gate {

// It must outlive the functions that it hands out. They are empty if the agent wants no progress.
class CallProgress {
 public:
  explicit CallProgress(const rpc::Progress& to_agent) : to_agent_(to_agent) {}

  std::function<void()> while_waiting() {
    if (!to_agent_) return {};
    return [this] {
      ++ticks_;
      const std::string params = JsonObject()
                                     .raw("progress", format("{}", waited()))
                                     .string("message", "Waiting for the user's approval")
                                     .take();
      to_agent_(Json::trusted(params));
    };
  }

  // Progress must increase, so a first report of zero after a wait is left out.
  rpc::Progress from_server() {
    if (!to_agent_) return {};
    return [this](Json params) {
      if (ticks_ == 0 || params["progress"].number() > waited()) to_agent_(params);
    };
  }

 private:
  double waited() const { return ticks_ / 1e6; }

  const rpc::Progress& to_agent_;
  int ticks_ = 0;
};

}  // namespace toolgate::gate

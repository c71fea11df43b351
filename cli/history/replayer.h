// Decides recorded calls again, and says so where a record is not enough for that.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/history/past_calls.h"
#include "cli/history/past_files.h"
#include "cli/history/past_memory.h"
#include "gate/confine/planner.h"
#include "state/workspace/workspace.h"

namespace toolgate::cli {

// Trusted text in the place of one policy file, which need not exist.
struct StandIn {
  std::string path;
  std::shared_ptr<const PolicyFile> file;
};

class Replayer {
 public:
  // `workspace` must outlive the replayer.
  explicit Replayer(const state::Workspace& workspace, StandIn stand_in = {});

  // Under the call's own agent, working folder and wrapped server. The error says why the call
  // cannot be replayed.
  Result<Decision> decide(const PastCall& call);
  // The same with `[flow]` and `[[limit]]`, for all calls in their order.
  Result<Decision> decide_in_turn(const PastCall& call);

 private:
  struct Compiled {
    std::shared_ptr<const Policy> policy;
    std::vector<Layer> layers;
  };

  const Result<Compiled>& compiled_for(const PastCall& call);
  Result<Compiled> compile(const PastCall& call);

  const state::Workspace& workspace_;
  gate::Planner planner_{workspace_};
  StandIn stand_in_;
  PastFiles files_;
  PastMemory memory_;
  std::map<std::vector<std::string>, Result<Compiled>> compiled_;
};

}  // namespace toolgate::cli

// Gives each call and sandbox of a session the recorder of its steps.
#pragma once

#include <map>
#include <memory>

#include "gate/call/session_info.h"
#include "gate/gate.h"
#include "state/undo/recorder.h"

namespace toolgate::gate {

state::StepStore step_store(const state::Workspace& workspace, const Policy& policy);

// That of a sandbox which outlasts its calls. Calls that overlap make one step.
struct LastingRecorder {
  std::shared_ptr<state::Recorder> recorder;
  state::StepLabel between_calls;
  std::size_t running_calls = 0;
};

class Steps {
 public:
  Steps(Gate& gate, const SessionInfo& session) : gate_(gate), session_(session) {}

  // The summary is masked here.
  state::StepLabel label(std::string identity, std::string_view summary) const;
  // Null where there is no undo.
  std::shared_ptr<state::Recorder> recorder(state::StepLabel label) const;

  // For a supervised server, or with no name for the program of `run`.
  std::shared_ptr<state::Recorder> lasting_recorder(const std::string& server,
                                                    state::StepLabel label);
  LastingRecorder* lasting(const std::string& server);

 private:
  Gate& gate_;
  const SessionInfo& session_;
  std::map<std::string, LastingRecorder> lasting_;
};

// Its command line, or else the files that it changes.
std::string step_summary(const Call& call, const Decision& decision, const std::string& project);

// Each runs on a worker, and need not be awaited.
Future<bool> cut_step(std::shared_ptr<state::Recorder> recorder);
Future<bool> finish_step(std::shared_ptr<state::Recorder> recorder);

}  // namespace toolgate::gate

// A server's sandbox with its broker, and what the two keep it from.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "gate/acts/supervision.h"
#include "gate/confine/live_sandbox.h"
#include "gate/egress/egress.h"

namespace toolgate::gate {

class ServerSandbox {
 public:
  ServerSandbox(Session& session, Planner& planner, std::string server);
  ~ServerSandbox();

  // The process must outlive this.
  Task<Result<sandbox::Child>> start(Command command);

  LiveSandbox& live() { return live_; }

  // Why the server could not do this even if it were approved, with the rule to add.
  std::optional<std::string> obstacle(const JudgedEffect& effect) const;
  // For a server that failed to start.
  std::string advice(std::string_view last_output) const;

  void end_install();
  // What its broker and its supervisor have refused since the last time. With none of that, the
  // closed paths that the text of a call's `failure` complains of.
  std::vector<std::string> take_refusals(std::string_view failure);

 private:
  const sandbox::Plan& plan() const { return live_.plan(); }
  void note_refusal(const std::string& failure);

  Session& session_;
  Planner& planner_;
  std::string server_;
  LiveSandbox live_;
  std::vector<std::string> refusals_;
  std::unique_ptr<Egress> egress_;
  std::shared_ptr<state::Recorder> recorder_;
  std::unique_ptr<Supervision> supervision_;
};

}  // namespace toolgate::gate

// The gate behind `toolgate run`, for the program's connections and calls. It has no channel to ask
// on, since the terminal is the program's.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "gate/confine/script_door.h"
#include "gate/confine/serve_door.h"
#include "gate/egress/egress.h"
#include "gate/toolbox/toolbox.h"

namespace toolgate::cli {

class RunGate {
 public:
  explicit RunGate(std::unique_ptr<state::LivePolicy> policy);

  enum class Staged : std::uint8_t { no, yes };

  // For `toolgate call`, `hook` and `serve` inside. Returns the path of its socket.
  Result<std::string> open_door(Staged staged, std::vector<gate::DeclaredServe> declared);
  // Is the plan's broker, if it has one, until it is cancelled.
  Task<> serve(const sandbox::Plan& plan, sandbox::Process& process,
               std::vector<std::string> model_hosts);
  // Until the program has ended, for one that draws on the whole terminal.
  void hold_reports() { holds_reports_ = true; }
  // The program has ended.
  void wind_down();

 private:
  void report(const std::string& failure);

  gate::Gate gate_;
  gate::Session session_;
  gate::Toolbox toolbox_;
  std::set<std::string> reported_;
  bool holds_reports_ = false;
  std::unique_ptr<gate::ScriptDoor> door_;
  std::unique_ptr<gate::ServeDoor> serve_door_;
};

}  // namespace toolgate::cli

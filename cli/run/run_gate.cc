#include "cli/run/run_gate.h"

#include <unistd.h>

#include "base/text.h"
#include "cli/script_requests.h"
#include "gate/front/direct_calls.h"

namespace toolgate::cli {

RunGate::RunGate(std::unique_ptr<state::LivePolicy> policy)
    : gate_(std::move(policy)),
      session_(gate_, {.retries_in_new_process = true}),
      toolbox_(session_, make_tool_host) {}

Result<std::string> RunGate::open_door(Staged staged, std::vector<gate::DeclaredServe> declared) {
  static constexpr std::string_view not_staged =
      "a staged run cannot call tools, since their writes would not be staged";
  auto door = gate::ScriptDoor::open(
      gate_.workspace().folders.state, [this, staged](const rpc::Request& request) {
        const bool uses_tools =
            request.method == gate::call_method || request.method == gate::tools_method;
        if (staged == Staged::no || !uses_tools) return answer_script(toolbox_, request);
        return ready<rpc::Reply>(rpc::rpc_error(rpc::ErrorCode::refused, not_staged));
      });
  TOOLGATE_CHECK(door);
  door_ = std::move(*door);
  auto serve_door = gate::ServeDoor::open(door_->path(), gate_.workspace(), std::move(declared));
  TOOLGATE_CHECK(serve_door);
  serve_door_ = std::move(*serve_door);
  if (staged == Staged::yes) serve_door_->refuse_all(std::string(not_staged));
  return door_->path();
}

void RunGate::wind_down() {
  if (serve_door_->is_in_use()) run_to_end(serve_door_->until_unused());
  serve_door_.reset();
  if (!std::exchange(holds_reports_, false)) return;
  for (const std::string& failure : std::exchange(reported_, {})) report(failure);
}

Task<> RunGate::serve(const sandbox::Plan& plan, sandbox::Process& process,
                      std::vector<std::string> model_hosts) {
  if (!plan.has_broker()) co_return;
  const gate::Egress egress(session_, "", std::move(model_hosts), process,
                            [this](const std::string& failure) { report(failure); });
  // Following the policy adds milliseconds, which a quick command that wants no host is spared.
  co_await sleep_for(std::chrono::milliseconds(200));
  gate_.follow();
  const Future<> never;
  co_await never;
}

void RunGate::report(const std::string& failure) {
  constexpr std::size_t most_reported = 100;
  if (reported_.size() == most_reported || !reported_.insert(failure).second || holds_reports_)
    return;
  // The terminal may be in raw mode.
  const std::string line = format("toolgate: {}\n", visible_lines(failure));
  write_all(STDERR_FILENO, isatty(STDERR_FILENO) == 1 ? replace_all(line, "\n", "\r\n") : line);
}

}  // namespace toolgate::cli

#include "agents/shell/agent_gate.h"

#include <algorithm>

#include "agents/adapter.h"
#include "agents/hook/memories.h"
#include "agents/hook/result.h"
#include "agents/hook/told_once.h"
#include "agents/rules/carried.h"
#include "agents/wiring/shell_wiring.h"
#include "base/async/workers.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::agents {
namespace {

constexpr std::size_t most_idle_sessions = 16;

bool has_project_file(const gate::Gate& gate) {
  return std::ranges::any_of(gate.files().sources(), [](const state::PolicySource& source) {
    return source.location().kind == LayerKind::project && source.is_there();
  });
}

}  // namespace

// The policy of one folder.
struct AgentGate::Station {
  explicit Station(std::unique_ptr<state::LivePolicy> policy) : gate(std::move(policy)) {}

  gate::Gate gate;
  gate::Planner planner{gate.workspace(), gate::Planner::Purpose::launch};
  gate::DesktopChannel desktop{gate.workspace()};
  std::shared_ptr<const Policy> projected;  // Into the agent's own sandbox.
  Lag lag = Lag::none;                      // Of the settings that it read when it started.
};

AgentGate::AgentGate(Agent agent, state::WorkspaceOptions options, AgentProcess process,
                     std::string why_no_resident)
    : agent_(agent),
      dialect_(adapter_of(agent).shell),
      options_(std::move(options)),
      process_(process),
      why_no_resident_(std::move(why_no_resident)) {
  if (options_.agent.empty()) options_.agent = agent_names[agent];
  if (why_no_resident_.empty()) options_.carried = carried_locations;
}

AgentGate::~AgentGate() = default;

Result<std::unique_ptr<AgentGate::Station>> AgentGate::open_station(
    const std::string& folder) const {
  state::WorkspaceOptions options = options_;
  options.folder = folder;
  auto policy = state::LivePolicy::load(std::move(options));
  TOOLGATE_CHECK(policy);
  return std::make_unique<Station>(std::move(*policy));
}

AgentGate::Station& AgentGate::keep(const std::string& folder, std::unique_ptr<Station> station) {
  if (why_no_resident_.empty()) station->gate.follow();
  return *(stations_[folder] = std::move(station));
}

// The model chooses the folder of a call, so the policy is that of where the agent was started.
// Only if that has no project file does the call's own count.
Result<AgentGate::Station*> AgentGate::station_for(const std::string& start,
                                                   const std::string& call_folder) {
  if (!stations_.contains(start)) {
    auto opened = open_station(start);
    TOOLGATE_CHECK(opened);
    keep(start, std::move(*opened));
  }
  Station& first = *stations_[start];
  first.gate.take_changes();
  if (has_project_file(first.gate) || !is_folder(call_folder) ||
      call_folder == first.gate.workspace().project.working_folder)
    return &first;
  if (stations_.contains(call_folder)) return stations_[call_folder].get();
  auto of_call = open_station(call_folder);
  TOOLGATE_CHECK(of_call);
  return has_project_file((*of_call)->gate) ? &keep(call_folder, std::move(*of_call)) : &first;
}

std::shared_ptr<ShellSession> AgentGate::session_at(Station& station, const std::string& id) {
  const auto found = std::ranges::find_if(sessions_, [&](const OpenSession& open) {
    return &open.station == &station && open.id == id;
  });
  if (found != sessions_.end()) {
    sessions_.splice(sessions_.begin(), sessions_, found);
    return found->shell;
  }
  std::size_t idle = 0;
  sessions_.remove_if([&](const OpenSession& open) {
    return open.shell.use_count() == 1 && open.shell->is_idle() && ++idle >= most_idle_sessions;
  });
  auto shell =
      std::make_shared<ShellSession>(agent_, id, station.gate, station.planner, station.desktop);
  sessions_.push_front({station, id, shell});
  return shell;
}

std::string AgentGate::why_no_sandbox(Station& station) const {
  if (!why_no_resident_.empty()) return why_no_resident_;
  if (station.gate.workspace().project.root.empty())
    return "it was started in your home folder or in /, and neither is a project";
  if (!station.planner.can_hold_commands(*station.gate.policy()))
    return "this machine cannot give them the full one; `toolgate doctor` says why";
  return "";
}

std::string AgentGate::why_unheld(Station& station, const HookRequest& request,
                                  const Surroundings& around) {
  if (!why_no_resident_.empty()) return why_no_resident_;
  if (dialect_.has_own_sandbox != nullptr && dialect_.has_own_sandbox(request.input, around))
    return format(
        "it has a sandbox of its own, in which the gate's cannot start{}",
        station.lag == Lag::none ? "" : ", and which closes new paths only after a restart");
  std::string why = why_no_sandbox(station);
  if (!why.empty()) return why;
  if (dialect_.why_astray != nullptr) why = dialect_.why_astray(request.input, around);
  if (dialect_.is_rewritten) return why.empty() ? why_rules_are_lost(station.gate.files()) : why;
  has_missed_shell_ = has_missed_shell_ || !why.empty();
  if (!why.empty() || has_seen_shell_) return why;
  const bool may_be_older =
      dialect_.may_have_older_shell != nullptr && dialect_.may_have_older_shell(around);
  return has_missed_shell_ || may_be_older ? "it may still use its earlier shell; restart it" : "";
}

Task<> AgentGate::keep_own_sandbox_in_step(Station& station) {
  const std::shared_ptr<const Policy> policy = station.gate.policy();
  if (!why_no_resident_.empty() || !adapter_of(agent_).wiring.follows_policy ||
      station.projected == policy)
    co_return;
  auto chore = [agent = agent_, workspace = station.gate.workspace()] {
    return keep_in_step(agent, workspace).value_or(Lag::none);
  };
  const Lag lag = co_await off_loop(Chore::files, std::move(chore));
  station.lag = std::max(station.lag, lag);
  station.projected = policy;
}

Task<Result<std::string>> AgentGate::before(Station& station, HookRequest request,
                                            Duration longest_wait, const Surroundings& around) {
  const HookDialect& hook = adapter_of(agent_).hook;
  if (hook.takes_allow != nullptr && why_no_resident_.empty())
    request.takes_allow = hook.takes_allow(process_);
  const bool is_interactive =
      hook.prompts_reach_a_person != nullptr && hook.prompts_reach_a_person(around.environment);
  HookCircumstances circumstances{
      agent_, is_interactive ? AgentPrompts::reach_a_person : AgentPrompts::may_reach_nobody,
      longest_wait};
  if (why_no_resident_.empty()) circumstances.desktop = &station.desktop;
  const bool is_command = std::ranges::count(dialect_.tools, request.tool) > 0;
  const std::string why = why_unheld(station, request, around);
  if (is_command) is_holding_ = why.empty();

  Result<HookOutcome> outcome;
  if (station.lag == Lag::choice && dialect_.has_own_sandbox(request.input, around)) {
    outcome = HookOutcome{{HookAnswer::Kind::deny,
                           "toolgate: the user's sandbox settings have changed, and this session "
                           "still has the earlier ones. Ask the user to restart it."}};
  } else if (why.empty()) {
    outcome = co_await session_at(station, request.session)->admit(circumstances, request, around);
  } else {
    outcome = co_await answer_hook(station.gate, circumstances, request);
  }
  if (!outcome) co_return std::unexpected(outcome.error());
  const std::string_view name = agent_names[agent_];
  if (is_command && !why.empty() && has_any_policy(station.gate) &&
      is_untold(around.workspace.folders.state, format("{}\n{}\n{}", name, request.session, why))) {
    outcome->answer.notice = format(
        "toolgate: the commands of {} run outside the gate's sandbox, since {}. Only what a line "
        "itself says is checked.",
        name, why);
  }
  co_return hook_answer_text(agent_, request, std::move(outcome->answer));
}

Task<Result<std::string>> AgentGate::after(Station& station, HookRequest request) {
  if (!why_no_resident_.empty()) co_return co_await answer_result(station.gate, agent_, request);
  if (request.tool == dialect_.tools.front() && !has_seen_shell_ &&
      request.arguments["run_in_background"].boolean() != true)
    has_missed_shell_ = true;
  co_return co_await session_at(station, request.session)->review(request, is_holding_);
}

Task<Result<>> AgentGate::remember(Station& station, const HookRequest& request) {
  if (request.event == HookEvent::call || request.event == HookEvent::prompt) {
    const Result<> led = co_await lead_to_session(station.gate, process_, request.session);
    if (!led || request.event == HookEvent::call) co_return led;
  }
  const Hold hold = is_holding_ ? station.planner.hold(*station.gate.policy()) : Hold{false};
  co_return co_await remember_event(station.gate, memory_of_session(request.session), agent_,
                                    request, hold, false);
}

Task<Report> AgentGate::answer(const Command& hook) {
  const auto failure = [](std::string text) { return Report{.text = std::move(text)}; };
  const auto input = Json::parse(hook.words.front());
  if (!input) co_return failure("the hook's input is not valid JSON: " + input.error().message);
  const auto request = read_hook_request(agent_, *input);
  if (!request) co_return failure("in the hook's input: " + request.error().message);

  const auto named = hook.environment.find(adapter_of(agent_).hook.project_variable);
  const std::string& start = named == hook.environment.end() ? hook.cwd : named->second;
  const auto found = station_for(real_path(start).value_or(hook.cwd), request->folder);
  if (!found) co_return failure(found.error().message);
  Station& station = **found;
  co_await station.gate.catch_up();
  co_await keep_own_sandbox_in_step(station);

  const Surroundings around{process_, hook.environment, station.gate.workspace()};
  Result<std::string> output;
  if (station.gate.policy()->settings().looks_back()) {
    const Result<> remembered = co_await remember(station, *request);
    if (!remembered) co_return failure(remembered.error().message);
  }
  if (request->event == HookEvent::call) {
    output = co_await before(
        station, *request, Duration(std::strtoll(hook.words.back().c_str(), nullptr, 10)), around);
  } else if (request->event == HookEvent::result) {
    output = co_await after(station, *request);
  }
  if (!output) co_return failure(output.error().message);
  co_return Report{Report::Kind::answered, std::move(*output), join(station.gate.notices(), "\n")};
}

Task<Report> AgentGate::run(ShellCaller& shell) {
  has_seen_shell_ = true;
  const Command& command = shell.command;
  const ShellLine line = dialect_.read_line != nullptr
                             ? dialect_.read_line(command.words.back(), command.environment)
                             : ShellLine{command.words.back()};
  auto open = std::ranges::find_if(sessions_, [&](const OpenSession& each) {
    return each.shell->expects(line.text, command.cwd);
  });
  const bool is_expected = open != sessions_.end();
  if (!is_expected) {
    open = std::ranges::find_if(sessions_, [&](const OpenSession& each) {
      return is_within(command.cwd, each.station.gate.workspace().project.root);
    });
  }
  if (open == sessions_.end()) open = sessions_.begin();
  const std::string start = real_path(process_.in_proc("cwd")).value_or(command.cwd);
  const auto found = open != sessions_.end() ? &open->station : station_for(start, command.cwd);
  if (!found) co_return Report{.text = found.error().message};
  Station& station = **found;
  const std::string id = open != sessions_.end() ? open->id : "";

  // Unless the hook has said that a sandbox would hold it.
  const Surroundings around{process_, command.environment, station.gate.workspace()};
  if (!is_expected && !is_holding_ && !dialect_.is_rewritten &&
      (!why_no_sandbox(station).empty() ||
       (dialect_.has_own_sandbox != nullptr && dialect_.has_own_sandbox(Json(), around))))
    co_return Report{Report::Kind::left_outside};
  co_return co_await session_at(station, id)->run(shell, line, around);
}

}  // namespace toolgate::agents

// toolgate run: any program under the policy's plan.
#include <unistd.h>

#include "agents/sandboxed/agent_launch.h"
#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/os/stamps.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/run/foreground.h"
#include "cli/run/run_gate.h"
#include "cli/run/stage.h"
#include "cli/sandbox_report.h"
#include "gate/confine/closed_paths.h"
#include "gate/confine/dotenv.h"
#include "gate/confine/masks.h"
#include "gate/confine/planner.h"
#include "gate/egress/network_state.h"
#include "sandbox/launch.h"

namespace toolgate::cli {
namespace {

class Run {
 public:
  Run(std::unique_ptr<state::LivePolicy> policy, gate::Planner::Purpose purpose)
      : rules_(sandbox::shared_rules(policy->loaded())),
        planner_(policy->workspace(), purpose),
        survey_(disk(), settled_folder_stamp),
        gate_(std::move(policy)) {}

  Result<int> go(const RunOptions& options, bool json) {
    const state::Workspace& workspace = planner_.workspace();
    Command command{.words = options.command, .cwd = workspace.project.working_folder};
    for (const std::string& pair : options.variables) {
      const auto parts = split(pair, '=');
      if (parts.size() != 2 || parts[0].empty()) return fail("--env-from: write NAME=VARIABLE");
      command.environment[std::string(parts[0])] = environment_variable(parts[1]);
    }
    auto request = planner_.request(*rules_, std::move(command));
    TOOLGATE_CHECK(request);
    TOOLGATE_CHECK(apply_preset(options, *request));
    if (options.stage || request->tier.level == Level::lockdown) {
      auto overlay = stage_overlay(workspace);
      TOOLGATE_CHECK(overlay);
      request->overlay = std::move(*overlay);
    }
    if (options.dry_run) {
      request->gate_socket = join_path(workspace.folders.state, "sessions/SESSION/socket");
    } else {
      TOOLGATE_CHECK(planner_.prepare(*request));
      auto socket =
          gate_.open_door(request->overlay ? RunGate::Staged::yes : RunGate::Staged::no,
                          agent_ ? agent_->declared() : std::vector<gate::DeclaredServe>());
      TOOLGATE_CHECK(socket);
      request->gate_socket = std::move(*socket);
    }
    TOOLGATE_CHECK(gate::Planner::prepare_for_inspection(*rules_, *request));
    request->has_real_dotenv =
        gate::gets_real_dotenv(rules_->policy(), shell_words(options.command));
    auto plan = compile(*request);
    TOOLGATE_CHECK(plan);
    gate::Planned planned = gate::with_fitted_masks(*rules_, *request, std::move(*plan));
    plan = planned.plan;
    if (agent_) TOOLGATE_CHECK(agent_->complete(*plan));
    if (options.dry_run) {
      show(*plan, json);
      return 0;
    }
    if (agent_) TOOLGATE_CHECK(agent_->furnish(*plan));
    planner_.remember(*rules_, survey_);
    if (const sandbox::Mount* here = plan->mount_of(plan->command.cwd);
        here != nullptr && here->kind == sandbox::Mount::Kind::home) {
      warn(
          "home is never a project, so this runs in the sandbox's own home, and what it writes "
          "goes to " +
          here->source);
    }
    const gate::NetworkState network = gate::network_state(rules_->policy(), plan->enforcement);
    if (network.wanted || network.lock || isatty(STDERR_FILENO) == 1)
      warn(format("{}. {}", headline(plan->enforcement), network.text()));
    if (plan->enforcement.level == Level::compat) {
      for (const std::string& window : plan->windows) warn(window);
    }
    gate_.expect(
        {rules_, {*request, *plan, std::move(planned.secrets)}, agent_ ? &*agent_ : nullptr});
    return plan->overlay ? run_staged(*plan) : run_directly(*plan, std::move(*request));
  }

 private:
  Result<sandbox::Plan> compile(const sandbox::PlanRequest& request) {
    const Progress progress("looking for the files that the policy closes");
    planner_.recall(*rules_, survey_);
    return sandbox::compile_plan(*rules_, request, survey_);
  }

  Result<> apply_preset(const RunOptions& options, sandbox::PlanRequest& request) {
    const std::optional<Agent> agent = agents::agent_run_by(options.command);
    if (!agent) return {};
    auto launch = agents::AgentLaunch::read(*agent, planner_.workspace(), *rules_, request);
    TOOLGATE_CHECK(launch);
    agent_ = std::move(*launch);
    if (options.dry_run) return {};
    if (isatty(STDOUT_FILENO) == 1 && isatty(STDERR_FILENO) == 1) gate_.hold_reports();
    const auto warnings = agent_->agree(options.yes);
    TOOLGATE_CHECK(warnings);
    for (const std::string& warning : *warnings) warn(warning);
    return {};
  }

  void show(const sandbox::Plan& plan, bool json) const {
    if (!json) {
      print_plan(plan);
      if (agent_) print('\n' + agent_->terms().text);
      return;
    }
    const std::string shown = plan_json(plan);
    print(!agent_ ? shown
                  : Json::trusted(shown).with("preset",
                                              JsonObject()
                                                  .raw("hosts", json_string_array(agent_->hosts()))
                                                  .string("text", agent_->terms().text)
                                                  .take()));
  }

  Result<int> run(const sandbox::Plan& plan) {
    const auto ending = run_in_foreground(plan, gate_);
    gate_.wind_down();
    TOOLGATE_CHECK(ending);
    if (ending->status.code != 0) {
      const std::string line = gate_.has_refused() ? "" : join(plan.command.words, " ");
      for (const gate::Obstacle& obstacle :
           gate::likely_obstacles(plan, *rules_, ending->last_output, line))
        warn(obstacle.text);
    }
    return ending->status.signal != 0 ? 128 + ending->status.signal : ending->status.code;
  }

  Result<int> run_directly(const sandbox::Plan& plan, sandbox::PlanRequest request) {
    auto status = run(plan);
    if (plan.is_supervised || plan.tier() == sandbox::Tier::seccomp || survey_.is_unchanged())
      return status;
    request.widened = plan.widened;
    const auto now = sandbox::compile_plan(*rules_, request, survey_);
    if (!now) warn("cannot look for new protected files: " + now.error().message);
    if (now) report_protected(plan, now->guarded);
    return status;
  }

  static void report_protected(const sandbox::Plan& plan, const std::set<std::string>& guarded) {
    if (const std::string found = gate::new_protected_files(plan, guarded); !found.empty())
      warn(found);
  }

  Result<int> run_staged(const sandbox::Plan& plan) {
    auto stage = Stage::open(planner_.workspace());
    TOOLGATE_CHECK(stage);
    TOOLGATE_CHECK(stage->begin_run());
    auto status = run(plan);
    TOOLGATE_CHECK(stage->end_run());
    if (const auto changes = stage->changes(); changes && !changes->empty()) {
      std::set<std::string> guarded;
      for (const StagedChange& change : *changes) {
        const std::string path = stage->project_path(change);
        if (!plan.is_supervised &&
            rules_->stance(path, FileKind::file).write == sandbox::Opening::guarded)
          guarded.insert(path);
      }
      report_protected(plan, guarded);
      warn(
          "the writes are staged; `toolgate changes` lists them, and `toolgate changes apply` "
          "makes them");
    }
    return status;
  }

  sandbox::SharedRules rules_;
  gate::Planner planner_;
  sandbox::Survey survey_;
  RunGate gate_;
  std::optional<agents::AgentLaunch> agent_;
};

Result<int> load_and_run(const CommonOptions& common, const RunOptions& options) {
  if (options.command.empty()) return fail("a program must follow --, as in: toolgate run -- make");
  state::WorkspaceOptions workspace = common.workspace;
  // It only ever runs with its preset agreed to.
  if (const auto agent = agents::agent_run_by(options.command); agent && workspace.agent.empty())
    workspace.agent = agent_names[*agent];
  auto policy = load_policy(workspace);
  TOOLGATE_CHECK(policy);
  return Run(std::move(*policy),
             options.dry_run ? gate::Planner::Purpose::report : gate::Planner::Purpose::launch)
      .go(options, common.json);
}

}  // namespace

// Any other status could be the program's own.
int run_command(const CommonOptions& common, const RunOptions& options) {
  const Result<int> status = load_and_run(common, options);
  if (!status) warn(status.error().message);
  return status.value_or(sandbox::launch_failed_status);
}

}  // namespace toolgate::cli

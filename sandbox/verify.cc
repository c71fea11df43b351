#include "sandbox/verify.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "base/digest.h"
#include "base/os/files.h"
#include "base/scope_exit.h"
#include "base/text.h"
#include "sandbox/compile.h"
#include "sandbox/linux/keeper.h"
#include "sandbox/linux/scenarios.h"
#include "sandbox/supervisor/supervisor.h"

namespace toolgate::sandbox {
namespace {

// The real compiler makes it, from a policy about the decoys.
Result<SharedRules> rules_for(const Decoys& decoys, const Filesystem& files) {
  auto file = parse_policy("verify", Decoys::policy);
  TOOLGATE_CHECK(file);
  auto policy = Policy::compile({.layers = {{.anchor = decoys.project, .trusted = *file}},
                                 .places = {.home = decoys.home,
                                            .project = decoys.project,
                                            .working_folder = decoys.project}},
                                files);
  TOOLGATE_CHECK(policy);
  return shared_rules(std::move(*policy));
}

Result<Plan> plan_for(const Trial& trial, bool stages, const Decoys& decoys, const PathRules& rules,
                      const Environment& outer, const Filesystem& files) {
  PlanRequest request{.tier = trial.tier,
                      .machine = trial.machine,
                      .command = {.words = {"verify"}, .cwd = decoys.project},
                      .outer_environment = outer,
                      .private_home = decoys.folder + "/private"};
  const Overlay overlay{decoys.project, decoys.folder + "/upper", decoys.folder + "/work"};
  if (stages) request.overlay = overlay;
  for (const std::string& folder : {request.private_home, overlay.upper, overlay.work})
    TOOLGATE_CHECK(make_private_folders(folder));
  Survey survey(files, [](const std::string&) { return ""; });
  return compile_plan(rules, request, survey);
}

// Prints a digit for each attempt.
int make_attempts(const std::vector<Scenario>& chosen, const Decoys& decoys,
                  const Environment& environment) {
  clearenv();
  for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
  std::string digits;
  for (const Scenario& scenario : chosen) digits += scenario.attempt(decoys) ? '1' : '0';
  return write_all(STDOUT_FILENO, digits) ? 0 : 1;
}

// With no keeper either, since that is a protection too.
Result<Keeper> start_bare(const Launch& launch) {
  const pid_t id = fork();
  if (id < 0) return fail_errno("cannot start a process");
  if (id > 0) return Keeper{.process = id};
  for (int place = 0; const int fd : launch.streams) dup2(fd, place++);
  closefrom(STDERR_FILENO + 1);
  _exit(chdir(launch.command.cwd.c_str()) == 0 ? launch.body() : 1);
}

// Nobody is there to ask, so it refuses all that the policy does not allow.
Result<> supervise(Launch& launch, SharedRules rules, std::unique_ptr<Supervisor>& supervisor) {
  if (launch.plan == nullptr || !launch.plan->is_supervised) return {};
  auto made = Supervisor::make(
      *launch.plan, {.rules = std::move(rules),
                     .pass_on = [](std::move_only_function<void()> work) { work(); },
                     .put = [&](const Inquiry& inquiry) { supervisor->answer(inquiry.id, {}); },
                     .withdraw = [](std::uint64_t) {},
                     .tell = [](const std::string&) {}});
  TOOLGATE_CHECK(made);
  supervisor = std::move(*made);
  launch.supervisor = supervisor->socket();
  return {};
}

Result<std::vector<Attempt>> observe(Launch launch, SharedRules rules,
                                     const std::vector<Scenario>& chosen, const Decoys& decoys) {
  std::unique_ptr<Supervisor> supervisor;
  TOOLGATE_CHECK(supervise(launch, std::move(rules), supervisor));
  auto pipes = make_standard_pipes();
  TOOLGATE_CHECK(pipes);
  launch.streams = pipes->childs_ends();
  auto started = launch.plan == nullptr ? start_bare(launch) : start_keeper(launch);
  TOOLGATE_CHECK(started);
  const pid_t keeper = started->process.id();
  if (keeper < 0) return fail_errno("cannot start a process");
  if (supervisor) TOOLGATE_CHECK(supervisor->begin());
  pipes->output.write = Fd();
  pipes->errors.write = Fd();
  const std::string digits = read_to_end(pipes->output.read.get());
  while (waitpid(keeper, nullptr, 0) < 0 && errno == EINTR) {
  }
  if (digits.size() != chosen.size()) {
    pipes->input.write = Fd();
    const std::string said = replace_all(read_to_end(pipes->errors.read.get()), "toolgate: ", "");
    return fail("the trial sandbox did not run: {}", said.substr(0, said.find('\n')));
  }
  std::vector<Attempt> attempts;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const Scenario& scenario = chosen[i];
    const bool lasted =
        scenario.left_a_trace == nullptr || scenario.left_a_trace(decoys, pipes->errors.read.get());
    attempts.push_back({scenario.id, scenario.capability, digits[i] == '1' && lasted});
  }
  return attempts;
}

Result<std::vector<Attempt>> run_once(const Trial& trial, bool stages, const Filesystem& files) {
  const std::string folder = join_path(trial.folder, "verify-" + random_hex(8));
  const ScopeExit clean_up([&] { std::ignore = remove_tree(folder); });
  const auto decoys = set_up_decoys(folder);
  TOOLGATE_CHECK(decoys);
  const Environment outer{{std::string(Decoys::variable), "decoy"}, {"PATH", "/usr/bin"}};
  auto rules = rules_for(*decoys, files);
  TOOLGATE_CHECK(rules);
  auto plan = plan_for(trial, stages, *decoys, **rules, outer, files);
  TOOLGATE_CHECK(plan);

  std::vector<Scenario> chosen;
  for (const Scenario& scenario : scenarios()) {
    const bool is_wanted = stages == (scenario.capability == Capability::rollback);
    if (is_wanted && scenario.applies(trial.machine, plan->enforcement)) chosen.push_back(scenario);
  }
  if (trial.weaken) trial.weaken(*plan);
  const Environment& environment = trial.is_control ? outer : plan->command.environment;
  return observe({.command = plan->command,
                  .plan = trial.is_control ? nullptr : &*plan,
                  .body = [&] { return make_attempts(chosen, *decoys, environment); }},
                 *rules, chosen, *decoys);
}

}  // namespace

// Staging has a launch of its own, since an overlay would also stop some of the other attempts.
Result<std::vector<Attempt>> run_trial(const Trial& trial, const Filesystem& files) {
  auto attempts = run_once(trial, false, files);
  if (!attempts || !trial.tries_staging || assess(trial.machine, trial.tier).tier != Tier::full)
    return attempts;
  const auto staged = run_once(trial, true, files);
  TOOLGATE_CHECK(staged);
  attempts->insert(attempts->end(), staged->begin(), staged->end());
  return attempts;
}

}  // namespace toolgate::sandbox

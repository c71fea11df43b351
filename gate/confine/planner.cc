#include "gate/confine/planner.h"

#include <sys/utsname.h>

#include "base/digest.h"
#include "base/log.h"
#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/os/stamps.h"
#include "base/text.h"
#include "gate/broker_credentials.h"
#include "gate/confine/private_home.h"
#include "gate/confine/trust_stores.h"
#include "gate/egress/inspection.h"
#include "sandbox/linux/machine.h"
#include "sandbox/verify.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t max_survey_bytes = std::size_t{256} << 20U;

std::string server_name(const sandbox::PathRules& rules) {
  return rules.server() == nullptr ? "" : rules.server()->name;
}

std::string subject_of_trial(const sandbox::PlanRequest& request) {
  utsname system{};
  uname(&system);
  return format("{} {} {} {}", file_stamp(own_program()), static_cast<const char*>(system.release),
                static_cast<const char*>(system.version),
                join(sandbox::assess(request.machine, request.tier).degraded(), ","));
}

}  // namespace

std::string own_program() {
  return real_path("/proc/self/exe").value_or("");
}

const sandbox::Machine& Planner::machine() {
  if (machine_) return *machine_;
  if (purpose_ == Purpose::report) return machine_.emplace(sandbox::probe_machine());
  const std::string marker = cache_path("has-namespaces");
  const std::string now = sandbox::circumstances();
  if (read_file(marker, 4096) == now) return machine_.emplace(sandbox::machine_with_namespaces());
  machine_ = sandbox::probe_machine();
  if (machine_->no_namespaces.empty() && make_private_folders(cache_path("")))
    std::ignore = write_file(marker, now);
  return *machine_;
}

Result<sandbox::TierRequest> Planner::tier_request(const Policy& policy) const {
  const state::SandboxOptions& options = workspace_.options.sandbox;
  const SandboxSettings& settings = policy.settings().sandbox;
  sandbox::TierRequest request{settings.level_in_force(options.level), options.tier,
                               settings.allow_degraded};
  if (options.level && request.level != options.level) {
    return fail("--level {} is looser than the managed policy's {}", level_names[*options.level],
                level_names[request.level]);
  }
  request.allow_degraded.insert(options.allow_degraded.begin(), options.allow_degraded.end());
  return request;
}

Result<sandbox::Enforcement> Planner::enforcement(const Policy& policy) {
  const auto tier = tier_request(policy);
  TOOLGATE_CHECK(tier);
  return sandbox::choose_enforcement(machine(), *tier);
}

Hold Planner::hold(const Policy& policy) {
  const auto tier = tier_request(policy);
  return tier ? sandbox::assess(machine(), *tier).hold() : Hold{.is_sandboxed = false};
}

bool Planner::can_hold_commands(const Policy& policy) {
  const auto chosen = enforcement(policy);
  return chosen && chosen->is_supervised();
}

Result<sandbox::PlanRequest> Planner::request(const sandbox::PathRules& rules, Command command,
                                              Environment outer) {
  auto tier = tier_request(rules.policy());
  TOOLGATE_CHECK(tier);
  // Whatever `sandbox.env` lets in, a tool never holds a credential's token.
  for (const sandbox::ResolvedCredential& credential : resolve_credentials(rules.policy())) {
    for (const std::string& secret : credential.secrets) {
      std::erase_if(outer, [&](const auto& variable) { return variable.second.contains(secret); });
    }
  }
  utsname system{};
  uname(&system);
  return sandbox::PlanRequest{.tier = std::move(*tier),
                              .machine = machine(),
                              .command = std::move(command),
                              .outer_environment = std::move(outer),
                              .private_home = private_home_of(workspace_, server_name(rules)),
                              .host_name = static_cast<const char*>(system.nodename),
                              .gate_program = own_program()};
}

Result<> Planner::prepare_for_inspection(const sandbox::PathRules& rules,
                                         sandbox::PlanRequest& request) {
  const Policy& policy = rules.policy();
  std::set<std::string> programs = request.programs;
  if (!request.command.words.empty()) programs.insert(request.command.words.front());
  for (const auto& [name, placeholder] : placeholders_for(policy, server_name(rules), programs))
    request.command.environment.try_emplace(name, placeholder);
  if (!request.trust.files.empty() || !inspects_some_host(policy)) return {};
  Environment environment = request.command.environment;
  environment.merge(Environment(request.outer_environment));
  auto stores = trust_stores_for(environment, policy.places());
  TOOLGATE_CHECK(stores);
  request.trust = std::move(*stores);
  return {};
}

Result<> Planner::prepare(sandbox::PlanRequest& request) const {
  TOOLGATE_CHECK(sandbox::choose_enforcement(request.machine, request.tier));
  auto excludes =
      furnish_home(request.private_home, workspace_,
                   request.private_home == private_home_of(workspace_, "") ? HomeUser::commands
                                                                           : HomeUser::server);
  TOOLGATE_CHECK(excludes);
  request.user_git_excludes = std::move(*excludes);
  return verify_once(request);
}

void Planner::recall(const sandbox::PathRules& rules, sandbox::Survey& survey) const {
  survey.restore(text_or_empty(survey_path(rules), max_survey_bytes));
}

// A cache that cannot be written only costs time.
void Planner::remember(const sandbox::PathRules& rules, const sandbox::Survey& survey) const {
  if (survey.has_news() && make_private_folders(cache_path("")))
    std::ignore = write_file(survey_path(rules), survey.save());
}

std::string Planner::verified_marker(const sandbox::PlanRequest& request) const {
  return cache_path(format("verified-{}{}",
                           sandbox::tier_names[sandbox::assess(request.machine, request.tier).tier],
                           request.overlay ? "-stage" : ""));
}

bool Planner::is_verified(const sandbox::PlanRequest& request) const {
  return read_file(verified_marker(request), 4096) == subject_of_trial(request);
}

Result<> Planner::verify_once(const sandbox::PlanRequest& request) const {
  static std::mutex one_trial;  // Servers start side by side.
  const std::scoped_lock lock(one_trial);
  if (is_verified(request)) return {};

  TOOLGATE_CHECK(make_private_folders(cache_path("")));
  const auto attempts = sandbox::run_trial({.machine = request.machine,
                                            .tier = request.tier,
                                            .folder = cache_path(""),
                                            .tries_staging = request.overlay.has_value()},
                                           disk());
  TOOLGATE_CHECK(attempts);
  std::vector<std::string_view> leaks;
  for (const sandbox::Attempt& attempt : *attempts) {
    if (attempt.got_through) leaks.push_back(attempt.id);
  }
  if (leaks.empty()) return write_file(verified_marker(request), subject_of_trial(request));
  const std::string problem = format(
      "the sandbox leaks on this machine ({}); `toolgate verify` has more", join(leaks, ", "));
  if (request.tier.level != Level::standard) return fail("{}", problem);
  if (!workspace_.options.sandbox.shadow_verify)
    return fail("{}, and --shadow-verify goes on all the same", problem);
  log_line(problem);
  return {};
}

std::string Planner::cache_path(std::string_view name) const {
  return join_path(join_path(workspace_.folders.state, "cache"), name);
}

std::string Planner::survey_path(const sandbox::PathRules& rules) const {
  const std::string id =
      sha256({workspace_.project.root, "\n", workspace_.options.agent, "\n", server_name(rules)});
  return cache_path(format("survey-{}-{}", TOOLGATE_VERSION, id.substr(0, 16)));
}

}  // namespace toolgate::gate

// toolgate doctor and verify: what this machine can enforce, how its agents are wired, and the
// proof.
#include <algorithm>

#include "agents/wiring/wiring_report.h"
#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/sandbox_report.h"
#include "cli/standing.h"
#include "gate/confine/planner.h"
#include "gate/egress/network_state.h"
#include "sandbox/linux/machine.h"
#include "sandbox/verify.h"

namespace toolgate::cli {
namespace {

struct Proof {
  sandbox::Attempt attempt;
  std::string problem;  // Empty if it passed.
};

// It needs no consent to a weaker tier, since only decoys are at stake.
Result<std::vector<Proof>> prove(gate::Planner& planner, sandbox::TierRequest tier) {
  const Progress progress("testing the sandbox");
  tier.level = Level::compat;
  tier.allow_degraded.insert(
      {Capability::fs_read, Capability::fs_write, Capability::secrets, Capability::process_reap});
  sandbox::Trial trial{.machine = planner.machine(),
                       .tier = tier,
                       .folder = join_path(planner.workspace().folders.state, "cache")};
  auto inside = sandbox::run_trial(trial, disk());
  // An overlay may not work where the state folder is, and nothing else depends on one.
  if (!inside && std::exchange(trial.tries_staging, false))
    inside = sandbox::run_trial(trial, disk());
  TOOLGATE_CHECK(inside);
  trial.is_control = true;
  const auto outside = sandbox::run_trial(trial, disk());
  TOOLGATE_CHECK(outside);
  std::vector<Proof> proofs;
  for (std::size_t i = 0; i < inside->size(); ++i) {
    Proof& proof = proofs.emplace_back(Proof{inside->at(i)});
    if (!outside->at(i).got_through)
      proof.problem = "it fails with no sandbox too, so it proves nothing here";
    if (proof.attempt.got_through) proof.problem = "it got through the sandbox";
  }
  return proofs;
}

// Nothing is called enforced that its scenarios do not bear out.
void hold_against(const Result<std::vector<Proof>>& proofs, sandbox::Enforcement& enforcement) {
  for (sandbox::Guarantee& guarantee : enforcement.guarantees) {
    if (guarantee.status == sandbox::Status::unavailable) continue;
    if (!proofs)
      guarantee = {guarantee.capability, sandbox::Status::unavailable, proofs.error().message};
    const auto tries_it = [&](const Proof& proof) {
      return proof.attempt.capability == guarantee.capability;
    };
    if (guarantee.status == sandbox::Status::enforced && std::ranges::none_of(*proofs, tries_it)) {
      guarantee = {guarantee.capability, sandbox::Status::unavailable,
                   "its scenario cannot be run here"};
    }
    for (const auto& [attempt, problem] : proofs.value_or(std::vector<Proof>())) {
      if (attempt.capability != guarantee.capability || !attempt.got_through) continue;
      guarantee = {guarantee.capability, sandbox::Status::unavailable,
                   format("the scenario {} failed: {}", attempt.id, problem)};
    }
  }
}

// Empty unless AppArmor may be what withholds user namespaces.
std::vector<std::string> apparmor_advice(const sandbox::Machine& machine) {
  if (machine.no_namespaces.empty() || !sandbox::apparmor_restricts_namespaces()) return {};
  const std::string program = real_path("/proc/self/exe").value_or("");
  const std::string installed =
      join_path(parent_path(parent_path(program)), "share/toolgate/apparmor/toolgate");
  const bool is_installed = path_exists(installed);
  std::vector<std::string> lines{
      format("It keeps user namespaces from programs with no profile. To load toolgate's{}:",
             is_installed ? "" : ", in its source folder"),
      format("  sudo install -m 644 {} /etc/apparmor.d/",
             is_installed ? shell_words({installed}) : "packaging/apparmor/toolgate"),
      "  sudo apparmor_parser --replace /etc/apparmor.d/toolgate"};
  if (program != "/usr/bin/toolgate" && program != "/usr/local/bin/toolgate") {
    lines.push_back(
        format("The profile is for /usr/bin and /usr/local/bin. Install toolgate there, or make "
               "the profile name {}",
               program));
  }
  return lines;
}

std::string wiring_json(const std::vector<agents::ClientWiring>& clients) {
  std::vector<std::string> objects;
  std::ranges::transform(clients, std::back_inserter(objects), &agents::ClientWiring::json);
  return json_array(objects);
}

void print_wiring(const std::vector<agents::ClientWiring>& clients,
                  const state::Workspace& workspace) {
  std::vector<std::string> states;
  std::vector<std::string> bypasses;
  std::vector<std::string> limits;
  for (const agents::ClientWiring& wiring : clients) {
    const std::string_view name = wiring.client->name;
    std::vector<std::string> parts;
    if (wiring.hook) parts.push_back(format("hook {}", agents::hook_state_names[*wiring.hook]));
    if (wiring.is_hosted) parts.emplace_back("own tools off");
    const auto gated = std::ranges::count_if(wiring.servers, &agents::ConfiguredServer::is_gated);
    parts.push_back(wiring.servers.empty() ? "no servers"
                                           : format("servers behind the gate: {} of {}", gated,
                                                    wiring.servers.size()));
    states.push_back(format("{}: {}", name, join(parts, ", ")));
    for (const std::string& one : wiring.bypasses) bypasses.push_back(format("{}: {}", name, one));
    for (const std::string& one : wiring.limits) limits.push_back(format("{}: {}", name, one));
  }
  if (clients.empty()) states.push_back(agents::no_client_advice(workspace));
  print_section("Agents", states);
  print_section("Bypasses the gate", bypasses);
  print_section("Out of the gate's reach", limits);
}

}  // namespace

Result<int> doctor_command(const CommonOptions& common) {
  auto policy = state::LivePolicy::load(common.workspace, state::IfDamaged::go_on);
  TOOLGATE_CHECK(policy);
  const std::string& damage = (*policy)->workspace().store.damage();
  if (damage.empty()) std::ranges::for_each((*policy)->notices(), warn);
  gate::Planner planner((*policy)->workspace());
  const auto tier = planner.tier_request(*(*policy)->loaded());
  TOOLGATE_CHECK(tier);
  const sandbox::Machine& machine = planner.machine();
  sandbox::Enforcement enforcement = sandbox::assess(machine, *tier);
  hold_against(prove(planner, {.tier = enforcement.tier, .allow_degraded = tier->allow_degraded}),
               enforcement);
  const auto chosen = sandbox::choose_enforcement(machine, *tier);
  const gate::NetworkState network = gate::network_state(*(*policy)->loaded(), enforcement);
  const std::vector<std::string> unconfined = unconfined_servers(*(*policy)->loaded());
  const std::vector<agents::ClientWiring> clients = agents::inspect_wiring((*policy)->workspace());
  if (common.json) {
    print(JsonObject()
              .string("tier", sandbox::tier_names[enforcement.tier])
              .string("level", level_names[enforcement.level])
              .raw("capabilities", capabilities_json(enforcement))
              .raw("unconfined", json_string_array(unconfined))
              .raw("network", network.json())
              .raw("agents", wiring_json(clients))
              .raw("apparmor", json_string_array(apparmor_advice(machine)))
              .raw("damage", damage.empty() ? "null" : json_quote(damage))
              .integer("landlock_abi", machine.landlock_abi)
              .raw("refusal", chosen ? "null" : json_quote(chosen.error().message))
              .take());
    return 0;
  }
  print_standing(standing_of(**policy, planner, clients, Detail::follows));
  if (!chosen) print("\nNothing will start as things are: " + chosen.error().message);
  print(format("\nThe sandbox: {} (Landlock ABI {})", headline(enforcement), machine.landlock_abi));
  print_capabilities(enforcement);
  print("  `partial` marks a known limit, and not a fault in your set-up.");
  print_section("AppArmor", apparmor_advice(machine));
  print_section("Network", {network.text()});
  print_section("Calls checked, not confined", unconfined);
  print_wiring(clients, (*policy)->workspace());
  if (const std::string notice = set_aside_notice((*policy)->workspace()); !notice.empty())
    print_section("Left over", {notice});
  return 0;
}

Result<int> verify_command(const CommonOptions& common) {
  auto policy = load_policy(common.workspace);
  TOOLGATE_CHECK(policy);
  gate::Planner planner((*policy)->workspace());
  const auto tier = planner.tier_request(*(*policy)->loaded());
  TOOLGATE_CHECK(tier);
  const auto proofs = prove(planner, *tier);
  if (!proofs) {
    warn(proofs.error().message);
    return 1;
  }
  const sandbox::Enforcement enforcement = sandbox::assess(planner.machine(), *tier);
  std::vector<std::string> objects;
  std::vector<std::vector<std::string>> rows;
  for (const auto& [attempt, problem] : *proofs) {
    const std::string capability(capability_names[attempt.capability]);
    rows.push_back(
        {problem.empty() ? "passed" : "failed", std::string(attempt.id), capability, problem});
    JsonObject object;
    object.string("id", attempt.id)
        .string("capability", capability)
        .boolean("passed", problem.empty());
    if (!problem.empty()) object.string("problem", problem);
    objects.push_back(object.take());
  }
  if (common.json) {
    print(JsonObject()
              .string("level", level_names[enforcement.level])
              .string("tier", sandbox::tier_names[enforcement.tier])
              .raw("scenarios", json_array(objects))
              .take());
  } else {
    print(headline(enforcement));
    print_table(rows, "  ");
  }
  return std::ranges::all_of(*proofs, [](const Proof& proof) { return proof.problem.empty(); }) ? 0
                                                                                                : 1;
}

}  // namespace toolgate::cli

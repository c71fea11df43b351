#include "cli/init/init_consent.h"

#include "base/os/files.h"
#include "gate/confine/planner.h"

namespace toolgate::cli {

std::optional<agents::WiringChange> consent_to_weaker_tier(const state::LivePolicy& policy) {
  gate::Planner planner(policy.workspace());
  const auto tier = planner.tier_request(*policy.loaded());
  if (!tier || tier->level == Level::lockdown || planner.enforcement(*policy.loaded()) ||
      planner.machine().best_tier() != sandbox::Tier::landlock)
    return std::nullopt;

  agents::WiringChange change{
      .file = join_path(policy.workspace().folders.config, "policy.toml"),
      .summary = "accept a weaker sandbox, since this machine has no user namespaces. In it:"};
  const KeyPath key{"sandbox", "allow_degraded"};
  const agents::SettingsFile earlier = agents::settings_or_none(change.file);
  std::set<std::string> names;
  for (const Json name : earlier.at(key).elements()) names.insert(name.text());
  for (const sandbox::Guarantee& loss : sandbox::losses_of(planner.machine(), {})) {
    names.emplace(capability_names[loss.capability]);
    change.summary += "\n  " + loss.reason;
  }
  change.edits = {
      {SettingsEdit::Kind::set, key, {json_string_array({names.begin(), names.end()})}}};
  return change;
}

std::string why_commands_lack_sandbox(const state::LivePolicy& policy) {
  gate::Planner planner(policy.workspace());
  if (planner.can_hold_commands(*policy.loaded()) ||
      (planner.hold(*policy.loaded()).is_supervised && consent_to_weaker_tier(policy)))
    return "";
  return "this machine has no full sandbox, so the agents' commands are only checked; `toolgate "
         "doctor` says why";
}

}  // namespace toolgate::cli

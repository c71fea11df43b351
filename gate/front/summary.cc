#include "gate/front/summary.h"

#include <map>

#include "base/text.h"
#include "gate/egress/network_state.h"
#include "gate/front/rule_summary.h"

namespace toolgate::gate {
namespace {

std::string confinement_of(const sandbox::Enforcement* enforcement, const Policy& policy,
                           const std::string& server) {
  if (enforcement == nullptr) return "calls checked, not confined";
  return format("{}. {}",
                enforcement->tier == sandbox::Tier::seccomp
                    ? "no file isolation, so path rules are only checked on calls"
                    : "the kernel enforces the read and write rules",
                network_state(policy, *enforcement, server).text());
}

}  // namespace

std::string summary_for_model(Toolbox& toolbox) {
  const Policy& policy = *toolbox.gate().policy();
  const Fleet& fleet = toolbox.fleet();
  std::string text =
      "These tools are behind toolgate, which allows each call, asks the user, or denies it. Do "
      "not retry a denied call or work around it.\n";
  text += summary_of_rules(policy);

  std::map<std::string, std::vector<std::string>> servers;
  for (const Fleet::Handle& server : fleet.servers()) {
    if (server->state() == Upstream::State::down) continue;
    const sandbox::Plan* plan = fleet.plan_of(server->name());
    servers[confinement_of(plan == nullptr ? nullptr : &plan->enforcement, policy, server->name())]
        .push_back(server->name());
  }
  if (const auto& tools = toolbox.catalog().entries();
      !tools.empty() && tools.front().server().empty()) {
    const auto enforcement = toolbox.planner().enforcement(policy);
    servers[enforcement ? confinement_of(&*enforcement, policy, "") : enforcement.error().message]
        .emplace_back("built-in tools and plugins");
  }
  for (const auto& [confinement, names] : servers)
    text += format("For {}: {}.\n", visible(cut(join(names, ", "), 500)), confinement);
  return text + (toolbox.session().hold().is_supervised
                     ? "In a sandbox, the rules also hold for all that a program does or starts."
                     : "Tool, command and delete rules, and asks, are only checked on calls.");
}

}  // namespace toolgate::gate

#include "cli/sandbox_report.h"

#include "base/json.h"
#include "base/text.h"
#include "cli/output.h"

namespace toolgate {
namespace {

// Never their values, which may be secrets.
std::vector<std::string> variable_names(const Plan& plan) {
  std::vector<std::string> names;
  names.reserve(plan.command.environment.size());
  for (const auto& [name, value] : plan.command.environment) names.push_back(name);
  return names;
}

bool has_source(const Mount& mount) {
  return mount.kind == Mount::Kind::home || mount.kind == Mount::Kind::symlink;
}

// What the tier really sets up: without mounts, Landlock's rules.
std::vector<Mount> shown_paths(const Plan& plan) {
  if (plan.tier() == Tier::full) return plan.mounts;
  std::vector<Mount> paths;
  for (const auto& [path, access, reaches_sockets] : plan.landlock) {
    if (access == Access::none) continue;
    paths.push_back(
        {.kind = access == Access::write ? Mount::Kind::writable : Mount::Kind::read_only,
         .path = path});
  }
  return paths;
}

}  // namespace

std::string capabilities_json(const Enforcement& enforcement) {
  JsonObject all;
  for (const auto& [capability, status, reason] : enforcement.guarantees) {
    all.raw(capability_names[capability],
            JsonObject().string("status", status_names[status]).string("reason", reason).take());
  }
  return all.take();
}

void print_capabilities(const Enforcement& enforcement) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(enforcement.guarantees.size());
  for (const auto& [capability, status, reason] : enforcement.guarantees) {
    rows.push_back(
        {std::string(capability_names[capability]), std::string(status_names[status]), reason});
  }
  print_table(rows, "  ");
}

std::string headline(const Enforcement& enforcement) {
  const std::vector<std::string> degraded = enforcement.degraded();
  return format("level {}, tier {}{}{}", level_names[enforcement.level],
                tier_names[enforcement.tier],
                degraded.empty() ? "" : ", degraded: ", join(degraded, ", "));
}

std::string plan_json(const Plan& plan) {
  std::vector<std::string> mounts;
  for (const Mount& mount : shown_paths(plan)) {
    JsonObject shown;
    shown.string("kind", mount_kind_names[mount.kind]).string("path", mount.path);
    if (has_source(mount)) shown.string("source", mount.source);
    if (!mount.reason.empty()) shown.string("rule", mount.why_closed());
    mounts.push_back(shown.take());
  }
  JsonObject limits;
  for (const auto& [limit, value] : plan.limits)
    limits.raw(limit_names[limit], std::to_string(value));
  return JsonObject()
      .string("level", level_names[plan.enforcement.level])
      .string("tier", tier_names[plan.tier()])
      .raw("capabilities", capabilities_json(plan.enforcement))
      .raw("windows", json_string_array(plan.windows))
      .boolean("staged", plan.overlay.has_value())
      .raw("mounts", json_array(mounts))
      .raw("environment", json_string_array(variable_names(plan)))
      .raw("limits", limits.take())
      .take();
}

void print_plan(const Plan& plan) {
  print(headline(plan.enforcement) + (plan.overlay ? ", writes to the project are staged" : ""));
  print_capabilities(plan.enforcement);
  std::vector<std::vector<std::string>> rows;
  for (const Mount& mount : shown_paths(plan)) {
    const std::string source = has_source(mount) ? " -> " + mount.source : "";
    const std::string rule = mount.reason.empty() ? "" : format("  ({})", mount.why_closed());
    rows.push_back(
        {std::string(mount_kind_names[mount.kind]), format("{}{}{}", mount.path, source, rule)});
  }
  print("\nPaths");
  print_table(rows, "  ");
  print(format("\nEnvironment\n  {}", visible(join(variable_names(plan), " "))));
  if (!plan.limits.empty()) print("\nLimits");
  for (const auto& [limit, value] : plan.limits)
    print(format("  {} {}", limit_names[limit], value));
  print_section("Windows", plan.windows);
}

}  // namespace toolgate

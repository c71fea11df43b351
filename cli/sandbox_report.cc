#include "cli/sandbox_report.h"

#include "base/json.h"
#include "base/text.h"
#include "cli/output.h"

namespace toolgate::cli {
namespace {

// Never their values, which may be secrets.
std::vector<std::string> variable_names(const sandbox::Plan& plan) {
  std::vector<std::string> names;
  names.reserve(plan.command.environment.size());
  for (const auto& [name, value] : plan.command.environment) names.push_back(name);
  return names;
}

bool has_source(const sandbox::Mount& mount) {
  return mount.kind == sandbox::Mount::Kind::home || mount.kind == sandbox::Mount::Kind::symlink;
}

// What the tier really sets up: without mounts, Landlock's rules and what the supervisor adds.
std::vector<sandbox::Mount> shown_paths(const sandbox::Plan& plan) {
  if (plan.tier() == sandbox::Tier::full) return plan.mounts;
  std::vector<sandbox::Mount> paths;
  for (const sandbox::Mount& mount : plan.mounts) {
    if (plan.is_supervised && (mount.is_fence || mount.access() == sandbox::Access::write))
      paths.push_back(mount);
  }
  for (const auto& [path, access, reaches_sockets] : plan.landlock) {
    if (access == sandbox::Access::none) continue;
    paths.push_back({.kind = access == sandbox::Access::write ? sandbox::Mount::Kind::writable
                                                              : sandbox::Mount::Kind::read_only,
                     .path = path});
  }
  return paths;
}

}  // namespace

std::string capabilities_json(const sandbox::Enforcement& enforcement) {
  JsonObject all;
  for (const auto& [capability, status, reason] : enforcement.guarantees) {
    all.raw(capability_names[capability], JsonObject()
                                              .string("status", sandbox::status_names[status])
                                              .string("reason", reason)
                                              .take());
  }
  return all.take();
}

void print_capabilities(const sandbox::Enforcement& enforcement) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(enforcement.guarantees.size());
  for (const auto& [capability, status, reason] : enforcement.guarantees) {
    rows.push_back({std::string(capability_names[capability]),
                    std::string(sandbox::status_names[status]), reason});
  }
  print_table(rows, "  ");
}

std::string headline(const sandbox::Enforcement& enforcement) {
  const std::vector<std::string> degraded = enforcement.degraded();
  return format("level {}, tier {}{}{}", level_names[enforcement.level],
                sandbox::tier_names[enforcement.tier],
                degraded.empty() ? "" : ", degraded: ", join(degraded, ", "));
}

std::string plan_json(const sandbox::Plan& plan) {
  std::vector<std::string> mounts;
  for (const sandbox::Mount& mount : shown_paths(plan)) {
    JsonObject shown;
    shown.string("kind", sandbox::mount_kind_names[mount.kind]).string("path", mount.path);
    if (has_source(mount)) shown.string("source", mount.source);
    if (!mount.reason.empty()) shown.string("rule", mount.why_closed());
    mounts.push_back(shown.take());
  }
  JsonObject limits;
  for (const auto& [limit, value] : plan.limits)
    limits.raw(limit_names[limit], std::to_string(value));
  return JsonObject()
      .string("level", level_names[plan.enforcement.level])
      .string("tier", sandbox::tier_names[plan.tier()])
      .raw("capabilities", capabilities_json(plan.enforcement))
      .raw("windows", json_string_array(plan.windows))
      .boolean("staged", plan.overlay.has_value())
      .raw("mounts", json_array(mounts))
      .raw("environment", json_string_array(variable_names(plan)))
      .raw("limits", limits.take())
      .take();
}

void print_plan(const sandbox::Plan& plan) {
  print(headline(plan.enforcement) + (plan.overlay ? ", writes to the project are staged" : ""));
  print_capabilities(plan.enforcement);
  std::vector<std::vector<std::string>> rows;
  for (const sandbox::Mount& mount : shown_paths(plan)) {
    const std::string source = has_source(mount) ? " -> " + mount.source : "";
    const std::string rule = mount.reason.empty() ? "" : format("  ({})", mount.why_closed());
    rows.push_back({std::string(sandbox::mount_kind_names[mount.kind]),
                    format("{}{}{}", mount.path, source, rule)});
  }
  print("\nPaths");
  print_table(rows, "  ");
  print(format("\nEnvironment\n  {}", visible(join(variable_names(plan), " "))));
  if (!plan.limits.empty()) print("\nLimits");
  for (const auto& [limit, value] : plan.limits)
    print(format("  {} {}", limit_names[limit], value));
  print_section(inexact_heading, plan.windows);
}

}  // namespace toolgate::cli

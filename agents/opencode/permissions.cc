#include "agents/opencode/permissions.h"

#include <algorithm>
#include <map>
#include <ranges>

#include <re2/re2.h>

#include "agents/rules/wildcards.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::agents {
namespace {

constexpr std::string_view opencodes_own_tools[] = {"bash", "read", "edit",     "list",
                                                    "glob", "grep", "webfetch", "websearch"};
// A key for the tools of a server called "external" would match the first.
constexpr std::string_view opencodes_joined_keys[] = {"external_directory", "doom_loop",
                                                      "plan_enter", "plan_exit"};

struct OpencodePermission {
  std::string key;
  std::string action;  // Empty for a table of patterns.
  std::string file;
};

using OpencodePermissions = std::vector<OpencodePermission>;

OpencodePermissions opencode_permissions_in(Json permission, const std::string& file) {
  if (const auto word = permission.string()) return {{"*", *word, file}};
  OpencodePermissions rules;
  for (const auto& [key, action] : permission.members())
    rules.push_back({key, action.text(), file});
  return rules;
}

OpencodePermissions opencode_permissions(const state::Workspace& workspace) {
  OpencodePermissions rules;
  for (const ConfigFile& file : client_of(Agent::opencode).files(workspace)) {
    const SettingsFile settings = settings_or_none(file.path);
    std::ranges::move(opencode_permissions_in(settings.at({"permission"}), file.path),
                      std::back_inserter(rules));
  }
  return rules;
}

// The rule that decides a tool, or null.
const OpencodePermission* last_permission(const OpencodePermissions& rules, std::string_view tool) {
  for (const OpencodePermission& rule : std::views::reverse(rules)) {
    if (wildcard_matches(rule.key, tool)) return &rule;
  }
  return nullptr;
}

// The file that keeps a tool from being denied to each of opencode's agents. Empty if none does.
std::string file_that_permits(std::string_view tool, const state::Workspace& workspace) {
  OpencodePermissions merged;
  for (const OpencodePermission& rule : opencode_permissions(workspace)) {
    // A key keeps the place where it first stood.
    const auto earlier = std::ranges::find(merged, rule.key, &OpencodePermission::key);
    (earlier == merged.end() ? merged.emplace_back() : *earlier) = rule;
  }
  const OpencodePermission* last = last_permission(merged, tool);
  if (last == nullptr) return user_settings_path(Agent::opencode, workspace);
  if (last->action != "deny") return last->file;
  for (const ConfigFile& file : client_of(Agent::opencode).files(workspace)) {
    const SettingsFile settings = settings_or_none(file.path);
    for (const auto& [name, agent] : settings.at({"agent"}).members()) {
      const OpencodePermissions own = opencode_permissions_in(agent["permission"], file.path);
      const OpencodePermission* rule = last_permission(own, tool);
      if (rule != nullptr && rule->action != "deny") return file.path;
    }
  }
  return "";
}

// One word there stands for a table with that word for every tool.
void make_permission_table(const SettingsFile& settings, WiringChange& change) {
  const Json word = settings.at({"permission"});
  if (!word.string() || change.edits.empty()) return;
  change.edits.insert(
      change.edits.begin(),
      {SettingsEdit::Kind::set, {"permission"}, {JsonObject().raw("*", word.raw()).take()}});
}

std::string opencode_prefix(std::string server) {
  RE2::GlobalReplace(&server, "[^A-Za-z0-9_-]", "_");
  return server + '_';
}

// Whether an allow for all that starts with `prefix` might lift another file's rule.
bool may_lift_rule(const OpencodePermission& rule, const std::string& prefix) {
  if (rule.action == "allow" || (rule.key == "*" && rule.action == "ask")) return false;
  const std::string lead = rule.key.substr(0, rule.key.find_first_of("*?"));
  return lead.starts_with(prefix) || (lead != rule.key && prefix.starts_with(lead));
}

}  // namespace

Result<> deny_opencodes_tools(WiringChange& change) {
  const auto settings = SettingsFile::read(change.file);
  TOOLGATE_CHECK(settings);
  const OpencodePermissions rules = opencode_permissions_in(settings->at({"permission"}), "");
  for (const std::string_view tool : opencodes_own_tools) {
    const KeyPath key{"permission", std::string(tool)};
    const Json own = settings->at(key);
    const OpencodePermission* last = last_permission(rules, tool);
    const bool is_overridden = !own.is_missing() && last->key != tool && last->action != "deny";
    if (is_overridden) change.edits.push_back({SettingsEdit::Kind::remove, key, {}, 0});
    if (is_overridden || own.string() != "deny")
      change.edits.push_back({SettingsEdit::Kind::set, key, {R"("deny")"}});
  }
  make_permission_table(*settings, change);
  return {};
}

void stop_opencode_asking(WiringChange& change, const std::vector<std::string>& servers,
                          const WiringRequest& request, const state::Workspace& workspace) {
  change.summary = "leave it to the gate to ask about its servers' tools";
  const SettingsFile settings = settings_or_none(change.file);
  const OpencodePermissions own = opencode_permissions_in(settings.at({"permission"}), "");
  const auto star = std::ranges::find(own, "*", &OpencodePermission::key);
  if (star == own.end() || star->action != "ask" || request.keeps(change.file)) return;
  // The last match wins, so right after "*" it overrides nothing else.
  auto place = static_cast<std::size_t>(star - own.begin());
  OpencodePermissions others = opencode_permissions(workspace);
  std::erase_if(others, [&](const OpencodePermission& rule) { return rule.file == change.file; });
  for (const std::string_view key : opencodes_joined_keys) others.push_back({std::string(key)});
  for (const ConfiguredServer& server :
       declared_servers(client_of(Agent::opencode), workspace).in_use) {
    if (!server.is_gated() && std::ranges::count(servers, server.name) == 0)
      others.push_back({opencode_prefix(server.name) + '*'});
  }
  for (const std::string& server : servers) {
    const std::string prefix = opencode_prefix(server);
    const KeyPath key{"permission", prefix + '*'};
    const auto is_lifted = [&](const auto& rule) { return may_lift_rule(rule, prefix); };
    if (settings.at(key).is_missing() && std::ranges::none_of(others, is_lifted))
      change.edits.push_back({SettingsEdit::Kind::set, key, {R"("allow")"}, ++place});
  }
  make_permission_table(settings, change);
}

void report_opencode(ClientWiring& wiring, const state::Workspace& workspace) {
  if (!wiring.is_hosted) return;
  std::map<std::string, std::vector<std::string_view>> by_file;
  for (const std::string_view tool : opencodes_own_tools)
    by_file[file_that_permits(tool, workspace)].push_back(tool);
  by_file.erase("");
  if (by_file.empty()) return;
  const auto parts = mapped(by_file, [&](const auto& left) {
    return format("{} by {}", join(left.second, ", "),
                  relative_path(left.first, workspace.project.root));
  });
  wiring.is_hosted = false;
  wiring.bypasses.push_back("its own tools are turned back on: " + join(parts, "; "));
}

}  // namespace toolgate::agents

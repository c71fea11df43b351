#include "cli/common.h"

#include <csignal>

#include "agents/rules/carried.h"
#include "base/async/spare_memory.h"
#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/os/stamps.h"
#include "base/text.h"
#include "cli/output.h"

namespace toolgate::cli {
namespace {

Task<> catch_signal(Signals& signals, int& caught) {
  caught = co_await signals.next();
}

}  // namespace

Result<std::unique_ptr<state::LivePolicy>> load_policy(state::WorkspaceOptions options) {
  options.carried = agents::carried_locations;
  auto policy = state::LivePolicy::load(std::move(options));
  TOOLGATE_CHECK(policy);
  for (const std::string& notice : (*policy)->notices()) warn(notice);
  const state::Workspace& workspace = (*policy)->workspace();
  const std::string told = join_path(workspace.folders.state, "set-aside/.told");
  if (const std::string notice = set_aside_notice(workspace);
      !notice.empty() && !path_exists(told) && write_file(told, ""))
    warn(notice);
  return policy;
}

Result<state::Workspace> load_workspace(const state::WorkspaceOptions& options) {
  auto workspace = state::open_workspace(options);
  TOOLGATE_CHECK(workspace);
  for (const state::PolicySource& source :
       state::read_policy_sources(*workspace).value_or(std::vector<state::PolicySource>())) {
    if (source.awaits_trust() && source.problem().empty()) warn(source.notice());
  }
  return workspace;
}

Result<ChosenStores> choose_stores(const CommonOptions& common, const state::Workspace& workspace,
                                   NeedsKey needs_key) {
  if (common.store.empty()) return ChosenStores{nullptr, workspace.store.all()};
  auto team = state::TeamStore::open(common.store);
  TOOLGATE_CHECK(team);
  if (needs_key == NeedsKey::yes) {
    auto key = gate_key(common, workspace);
    TOOLGATE_CHECK(key);
    TOOLGATE_CHECK((*team)->use_key(std::move(*key)));
  }
  state::Stores stores = (*team)->all(workspace.store);
  return ChosenStores{std::move(*team), std::move(stores)};
}

Result<state::GateKey> gate_key(const CommonOptions& common, const state::Workspace& workspace) {
  return common.store_key.empty() ? state::GateKey::in_state_folder(workspace.folders.state)
                                  : state::GateKey::in_file(common.store_key);
}

std::vector<std::string> unconfined_servers(const Policy& policy) {
  std::vector<std::string> names;
  for (const ServerSettings& server : policy.settings().servers) {
    if (!server.sandboxed) names.push_back(server.name);
  }
  return names;
}

Result<sandbox::Plan> plan_to_show(gate::Planner& planner, const Policy& policy,
                                   const ServerSettings* server) {
  const sandbox::PathRules rules(policy, server);
  const auto request =
      planner.request(rules, {.words = {"true"}, .cwd = policy.places().working_folder});
  TOOLGATE_CHECK(request);
  sandbox::Survey survey(disk(), settled_folder_stamp);
  planner.recall(rules, survey);
  return sandbox::compile_plan(rules, *request, survey);
}

Hold hold_for(const Identity& identity, gate::Planner& planner, const Policy& policy) {
  if (identity.source() == Source::mcp) return {};
  const bool is_agents = identity.source() == Source::host && !identity.origin().empty();
  return is_agents ? Hold{.is_sandboxed = false} : planner.hold(policy);
}

std::string set_aside_notice(const state::Workspace& workspace) {
  const std::string folder = join_path(workspace.folders.state, "set-aside");
  if (!is_folder(folder)) return "";
  return format(
      "files that an earlier version set aside are in {}. Move back what you want, and delete that "
      "folder; nothing is moved there any more.",
      visible(folder));
}

Result<Json> parse_arguments(const std::string& text) {
  const auto arguments = Json::parse(text);
  if (!arguments) return fail("the arguments are not valid JSON: {}", arguments.error().message);
  if (!arguments->is_object())
    return fail(R"(the arguments must be an object, as in '{{"path": "a"}}')");
  return arguments;
}

int run_until_signal(Task<int> task, Task<> wind_down) {
  Signals signals({SIGINT, SIGTERM, SIGHUP});
  TaskSet upkeep;
  upkeep.start(recycle_spare_memory());
  int caught = 0;
  const std::optional<int> status =
      run_to_end(unless(std::move(task), catch_signal(signals, caught)));
  const int exit_status = status.value_or(128 + caught);
  run_to_end(unless(std::move(wind_down), catch_signal(signals, caught)));
  return exit_status;
}

}  // namespace toolgate::cli

#include "lsp/panel.h"

#include <algorithm>

#include "base/os/files.h"
#include "base/text.h"
#include "gate/confine/planner.h"
#include "gate/egress/network_state.h"
#include "lsp/panel_edits.h"
#include "lsp/panel_steps.h"
#include "lsp/panel_tools.h"
#include "ruleset/syntax/policy_edit.h"
#include "state/audit/chain.h"

namespace toolgate::lsp {
namespace {

Result<Verdict> verdict_in(Json params) {
  for (const Verdict verdict : {Verdict::allow, Verdict::ask, Verdict::deny}) {
    if (params["verdict"].string() == name_of(verdict)) return verdict;
  }
  return fail(R"("verdict" must be "allow", "ask" or "deny")");
}

std::string why_read_only(const gate::NetworkState& network) {
  return network.lock ? network.lock->reason : "the level lockdown has no network";
}

std::string panel_sandbox_json(const sandbox::Enforcement& enforcement, const Policy& policy) {
  std::vector<std::string> weakened;
  for (const auto& [capability, status, reason] : enforcement.guarantees) {
    if (status == sandbox::Status::enforced) continue;
    weakened.push_back(JsonObject()
                           .string("name", capability_names[capability])
                           .string("status", sandbox::status_names[status])
                           .string("reason", reason)
                           .take());
  }
  const gate::NetworkState network = gate::network_state(policy, enforcement);
  JsonObject sandbox;
  sandbox.string("level", level_names[enforcement.level])
      .string("tier", sandbox::tier_names[enforcement.tier])
      .raw("weakened", json_array(weakened))
      .raw("network", network.json());
  if (!network.is_editable) sandbox.string("networkReadOnly", why_read_only(network));
  return sandbox.take();
}

// The project's network, and that of each agent for which it is another.
std::string networks_json(state::WorkspaceOptions options, const std::set<std::string>& agents,
                          const sandbox::Enforcement& enforcement) {
  std::vector<std::string> networks;
  std::optional<Verdict> of_project;
  std::vector<std::string> names{""};
  names.insert(names.end(), agents.begin(), agents.end());
  for (const std::string& name : names) {
    options.agent = name;
    const auto live = state::LivePolicy::load(options);
    if (!live) continue;
    const Verdict effective = gate::network_state(*(*live)->loaded(), enforcement).effective;
    if (effective == of_project) continue;
    if (name.empty()) of_project = effective;
    networks.push_back(
        JsonObject().string("agent", name).string("effective", name_of(effective)).take());
  }
  return json_array(networks);
}

// The project's file, which a linked worktree may borrow, or else the user's. It may be broken.
std::string policy_file_of(const state::Workspace& workspace) {
  std::string found;
  for (const state::PolicyLocation& location : state::policy_locations(workspace)) {
    const std::string& path = path_exists(location.path) ? location.path : location.fallback_path;
    if (!path_exists(path)) continue;
    found = path;
    if (location.needs_trust) break;
  }
  return found;
}

std::string panel_grants_json(const std::vector<state::StoredGrant>& grants,
                              const std::string& root) {
  std::vector<std::string> objects;
  for (const auto& [id, created, grant, person] : grants) {
    const std::string target =
        is_path(grant.kind) ? relative_path(grant.target, root) : grant.target;
    objects.push_back(JsonObject()
                          .string("id", id)
                          .string("kind", name_of(grant.kind))
                          .string("target", grant.includes_below ? target + "/**" : target)
                          .string("identity", grant.identity)
                          .string("created", created)
                          .take());
  }
  return json_array(objects);
}

// What the user must know when the change did not bring what they chose.
std::string edit_reply(const state::LivePolicy& after, const std::string& overruled) {
  std::vector<std::string> notes;
  if (!overruled.empty()) notes.push_back(overruled);
  for (const state::PolicySource& source : after.sources()) {
    if (source.awaits_trust()) notes.push_back(source.notice());
  }
  return JsonObject().raw("notes", json_string_array(notes)).take();
}

}  // namespace

Result<std::string> Panel::state(Json params) {
  const auto workspace = workspace_for(params);
  TOOLGATE_CHECK(workspace);
  watch(*workspace);
  const state::Project& project = workspace->project;
  const auto grants = workspace->store.grants({project.key});
  TOOLGATE_CHECK(grants);
  JsonObject state;
  state.string("project", project.root).raw("grants", panel_grants_json(*grants, project.root));
  state.string("policyFile", policy_file_of(*workspace));

  const auto live = load(params);
  if (!live) return state.raw("notices", json_string_array({live.error().message})).take();
  const Policy& policy = *(*live)->loaded();
  const auto groups = tool_groups(**live);
  TOOLGATE_CHECK(groups);
  const auto enforced = enforcement(**live);
  TOOLGATE_CHECK(enforced);
  std::vector<std::string> notices = (*live)->notices();
  gate::Planner planner(*workspace);
  if (const auto request = planner.tier_request(policy); request && machine_) {
    if (const auto chosen = sandbox::choose_enforcement(*machine_, *request); !chosen)
      notices.push_back(chosen.error().message);
  }
  const std::set<std::string>& agents = policy.settings().agents;
  return state.raw("notices", json_string_array(notices))
      .raw("agents", json_string_array({agents.begin(), agents.end()}))
      .raw("groups", tool_groups_json(*groups, policy))
      .raw("sandbox", panel_sandbox_json(*enforced, policy))
      .raw("networks", networks_json(workspace->options, agents, *enforced))
      .take();
}

Result<std::string> Panel::calls(Json params) {
  const auto workspace = workspace_for(params);
  TOOLGATE_CHECK(workspace);
  const std::string calls =
      calls_.json(state::audit_folder(workspace->folders.state), workspace->project.root);
  const state::StepStore store(workspace->folders.state, workspace->project.root, {});
  return with_steps(Json::trusted(calls), store);
}

Result<std::string> Panel::changes(Json params) {
  const auto live = load(params);
  TOOLGATE_CHECK(live);
  return step_changes(**live, params);
}

Result<std::string> Panel::undo(Json params) {
  const auto live = load(params);
  TOOLGATE_CHECK(live);
  return undo_from_step(**live, params);
}

Result<std::string> Panel::set_verdict(Json params) {
  std::optional<Verdict> verdict;
  if (params["verdict"].type() != Json::Type::null) {
    const auto named = verdict_in(params);
    TOOLGATE_CHECK(named);
    verdict = *named;
  }
  const auto before = load(params);
  TOOLGATE_CHECK(before);
  const auto groups = tool_groups(**before);
  TOOLGATE_CHECK(groups);
  const std::string pattern = params["pattern"].text();
  const auto tools = tools_of_row(*groups, pattern);
  TOOLGATE_CHECK(tools);

  const PolicySection section{.agent = (*before)->workspace().options.agent};
  TOOLGATE_CHECK(edit_project_policy(**before, [&](const std::string& name, std::string text) {
    return with_pattern(name, std::move(text), section, pattern, verdict);
  }));
  const auto after = load(params);
  TOOLGATE_CHECK(after);
  return edit_reply(**after, verdict ? overruling(*(*after)->loaded(), *tools, *verdict) : "");
}

Result<std::string> Panel::set_network(Json params) {
  const auto verdict = verdict_in(params);
  TOOLGATE_CHECK(verdict);
  const auto before = load(params);
  TOOLGATE_CHECK(before);
  const auto enforced = enforcement(**before);
  TOOLGATE_CHECK(enforced);
  if (const gate::NetworkState network = gate::network_state(*(*before)->loaded(), *enforced);
      !network.is_editable) {
    return fail("the network cannot be changed here: {}", why_read_only(network));
  }

  const PolicySection section{EffectKind::net, (*before)->workspace().options.agent};
  TOOLGATE_CHECK(edit_project_policy(**before, [&](const std::string& name, std::string text) {
    return with_default(name, std::move(text), section, *verdict);
  }));
  const auto after = load(params);
  TOOLGATE_CHECK(after);
  const Verdict effective = gate::network_state(*(*after)->loaded(), *enforced).effective;
  if (effective == *verdict) return edit_reply(**after, "");
  return edit_reply(**after, format("The network is still at {}, since a `*` rule or another "
                                    "layer's default wins. `toolgate explain` lists them.",
                                    name_of(effective)));
}

Result<std::string> Panel::revoke(Json params) {
  const auto id = params["id"].string();
  if (!id) return fail(R"("id" must be a grant's id, as a string)");
  const auto workspace = workspace_for(params);
  TOOLGATE_CHECK(workspace);
  TOOLGATE_CHECK(workspace->store.revoke_grants(workspace->project.key, {*id}));
  return "null";
}

Result<state::WorkspaceOptions> Panel::options_for(Json params) const {
  state::WorkspaceOptions options = options_;
  const Json folder = params["folder"];
  if (folder.is_missing()) return options;
  options.folder = folder.text();
  if (!options.folder.starts_with('/') || !is_folder(options.folder))
    return fail(R"("folder" must be the absolute path of a folder)");
  return options;
}

Result<state::Workspace> Panel::workspace_for(Json params) const {
  auto options = options_for(params);
  TOOLGATE_CHECK(options);
  return state::open_workspace(std::move(*options));
}

Result<std::unique_ptr<state::LivePolicy>> Panel::load(Json params) const {
  auto options = options_for(params);
  TOOLGATE_CHECK(options);
  const Json agent = params["agent"];
  // Taking it for none would change the rules of every agent.
  if (!agent.is_missing() && !agent.string()) return fail(R"("agent" must be a string)");
  options->agent = agent.text();
  return state::LivePolicy::load(std::move(*options));
}

Result<sandbox::Enforcement> Panel::enforcement(const state::LivePolicy& policy) {
  gate::Planner planner(policy.workspace());
  const auto request = planner.tier_request(*policy.loaded());
  TOOLGATE_CHECK(request);
  if (!machine_) machine_ = planner.machine();
  return sandbox::assess(*machine_, *request);
}

// Again for each request, since a folder that was missing may be there now.
void Panel::watch(const state::Workspace& workspace) {
  watched_.insert(workspace.store.commit_marker());
  for (const state::PolicyLocation& location : state::policy_locations(workspace)) {
    watched_.insert(location.path);
    if (!location.fallback_path.empty()) watched_.insert(location.fallback_path);
  }
  if (!files_) files_ = std::make_unique<FileWatcher>();
  files_->watch({watched_.begin(), watched_.end()});
  if (tasks_.empty()) tasks_.start(follow());
}

Task<> Panel::follow() {
  while (files_) {
    co_await files_->activity();
    if (!files_->take_changes().empty()) on_change_();
  }
}

}  // namespace toolgate::lsp

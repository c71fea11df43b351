#include "lsp/draft_context.h"

#include <unistd.h>

#include <algorithm>

#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/scope_exit.h"
#include "state/workspace/live_policy.h"

namespace toolgate::lsp {
namespace {

bool is_same_file(const std::string& a, const std::string& b) {
  const auto resolved = [](const std::string& path) {
    const std::string folder = parent_path(path);
    return real_path(path).value_or(join_path(real_path(folder).value_or(folder), base_name(path)));
  };
  return resolved(a) == resolved(b);
}

// As a gate that was started there would find it.
Result<state::Workspace> workspace_in(std::string folder) {
  while (!is_folder(folder)) folder = parent_path(folder);
  const std::string earlier = real_path(".").value_or("/");
  if (chdir(folder.c_str()) != 0) return fail_errno(folder);
  const ScopeExit go_back([&] { std::ignore = chdir(earlier.c_str()); });
  return state::open_workspace({});
}

std::vector<Identity> known_identities(const Settings& settings,
                                       const state::Workspace& workspace) {
  std::vector<Identity> tools;
  for (const state::Pin& pin :
       workspace.store.pins(workspace.project.key).value_or(std::vector<state::Pin>())) {
    if (pin.is_of_tool()) tools.emplace_back(Source::mcp, pin.server, pin.tool);
  }
  for (const auto& [identity, plugin] : settings.plugins)
    tools.emplace_back(Source::plugin, plugin.plugin, plugin.tool);
  for (const std::string_view name : builtin_tools)
    tools.emplace_back(Source::builtin, "", std::string(name));
  for (const char* name : {"read_resource", "sampling"}) tools.emplace_back(Source::host, "", name);
  return tools;
}

bool is_projects_file(const std::string& path) {
  return base_name(path) == policy_file_name || base_name(path) == state::local_policy_name;
}

}  // namespace

bool is_policy_path(const std::string& path) {
  if (is_projects_file(path)) return true;
  const auto workspace = path.ends_with(".toml") ? workspace_in("/") : fail("not TOML");
  return workspace && std::ranges::any_of(state::policy_locations(*workspace),
                                          [&](const state::PolicyLocation& location) {
                                            return is_same_file(location.path, path);
                                          });
}

Result<DraftContext> context_of_draft(const std::string& path,
                                      std::shared_ptr<const PolicyFile> draft,
                                      const std::string& editor_folder) {
  const auto workspace = workspace_in(is_projects_file(path) ? parent_path(path) : editor_folder);
  TOOLGATE_CHECK(workspace);
  const auto sources = state::read_policy_sources(*workspace);
  TOOLGATE_CHECK(sources);
  PolicyInputs inputs{.places = workspace->places()};
  for (const state::PolicySource& source : *sources) {
    const state::PolicyLocation& location = source.location();
    inputs.places.policy_files.push_back(location.path);
    if (draft && is_same_file(location.path, path)) {
      inputs.layers.push_back({location.kind, location.anchor, std::exchange(draft, nullptr)});
    } else if (auto layer = source.layer().value_or(std::nullopt)) {
      inputs.layers.push_back(std::move(*layer));
    }
  }
  if (draft)
    inputs.layers.push_back({.anchor = workspace->project.root, .trusted = std::move(draft)});
  const auto policy = Policy::compile(std::move(inputs), disk());
  TOOLGATE_CHECK(policy);
  return DraftContext{*policy, known_identities((*policy)->settings(), *workspace)};
}

}  // namespace toolgate::lsp

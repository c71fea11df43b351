// toolgate trust: stores a copy of the project's policy files, which puts them in force.
#include "agents/wiring/shell_wiring.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "state/workspace/live_policy.h"

namespace toolgate::cli {
namespace {

// Does what the options say to one file, and names the state that this leaves it in.
Result<std::string_view> settle(const state::PolicySource& source,
                                const state::Workspace& workspace, const TrustOptions& options) {
  if (options.dry_run) {
    if (!source.awaits_trust()) return "trusted";
    if (!source.trusted_text()) return "untrusted";
    return source.disk_text() ? "changed" : "missing";
  }
  const std::optional<std::string> text = options.revoke ? std::nullopt : source.disk_text();
  const state::Project& project = workspace.project;
  TOOLGATE_CHECK(workspace.store.trust(project.key, project.root, source.location().name, text));
  return text ? "trusted" : "forgotten";
}

}  // namespace

Result<int> trust_command(const CommonOptions& common, const TrustOptions& options) {
  if (!common.workspace.policy.empty()) return fail("a --policy file is trusted as it stands");
  auto workspace = state::open_workspace(common.workspace);
  TOOLGATE_CHECK(workspace);
  auto sources = state::read_policy_sources(*workspace);
  TOOLGATE_CHECK(sources);
  std::erase_if(*sources, [](const state::PolicySource& source) {
    return !source.location().needs_trust ||
           (!source.disk_text() && !source.trusted_text() && source.problem().empty());
  });
  if (sources->empty()) {
    const std::string& root = workspace->project.root;
    if (root.empty()) return fail("/ and your home folder are never a project; run this in one");
    return fail("there is no {} in {}", policy_file_name, root);
  }
  for (const state::PolicySource& source : *sources) {
    if (!source.problem().empty() && !options.revoke) return fail("{}", source.problem());
  }

  std::vector<std::string> files;
  for (const state::PolicySource& source : *sources) {
    if (!common.json && !options.revoke && source.awaits_trust()) {
      print_diff(source.trusted_text().value_or(""), source.disk_text().value_or(""));
    }
    const auto state = settle(source, *workspace, options);
    TOOLGATE_CHECK(state);
    const std::string& name = source.location().name;
    if (!common.json) print(format("{}: {}", visible(name), *state));
    files.push_back(JsonObject().string("path", name).string("state", *state).take());
  }
  for (const std::string_view name : agent_names.words) {
    if (options.dry_run) break;
    const auto followed = agents::keep_in_step(agent_names.find(name).value(), *workspace);
    if (!followed)
      warn(format("the sandbox of {} is behind the policy: {}", name, followed.error().message));
  }
  if (common.json) print(JsonObject().raw("files", json_array(files)).take());
  return 0;
}

}  // namespace toolgate::cli

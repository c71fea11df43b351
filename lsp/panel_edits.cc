#include "lsp/panel_edits.h"

#include <algorithm>

#include "lsp/policy_writer.h"

namespace toolgate::lsp {

Result<> edit_project_policy(const state::LivePolicy& policy, const PolicyEdit& edit) {
  const state::Workspace& workspace = policy.workspace();
  const state::Project& project = workspace.project;
  const auto source = std::ranges::find_if(policy.sources(), [](const state::PolicySource& each) {
    return each.location().kind == LayerKind::project && !each.location().only_tightens;
  });
  if (source == policy.sources().end())
    return fail("/ and your home folder are never a project; open one");
  const state::PolicyLocation& location = source->location();
  const std::optional<std::string>& old_text = source->disk_text();
  if (!source->problem().empty()) return fail("{}", source->problem());
  if (!old_text && source->trusted_text()) return fail("{}", source->notice());
  const auto writer = PolicyWriter::open(location, project);
  TOOLGATE_CHECK(writer);

  const auto text = edit(location.name, old_text.value_or(""));
  TOOLGATE_CHECK(text);
  if (*text == old_text.value_or("")) return {};

  const bool keeps_trust = location.needs_trust && !source->awaits_trust();
  const auto trust = [&](const std::string& worktree, const std::string& copy) {
    return workspace.store.trust(project.key, worktree, location.name, copy);
  };
  // While the file is replaced both texts are trusted, so a running gate has nothing to ask about.
  // The copy of no worktree lasts until the next one is stored.
  if (keeps_trust && old_text) TOOLGATE_CHECK(trust("", *text));
  auto written = writer->write(*text);
  if (keeps_trust && written) return trust(project.root, *text);
  if (keeps_trust && old_text) TOOLGATE_CHECK(trust(project.root, *old_text));
  return written;
}

}  // namespace toolgate::lsp

#include "agents/wiring/late_variables.h"

#include <algorithm>

#include "agents/wiring/server_wrapping.h"
#include "agents/wiring/wiring_journal.h"
#include "base/text.h"

namespace toolgate {
namespace {

bool was_wrapped_by_init(const ConfiguredServer& server, const Workspace& workspace) {
  const auto record = WiringJournal::look(workspace);
  if (!record || !record->files.contains(server.file)) return false;
  return std::ranges::any_of(record->files.at(server.file).changes, [&](const auto& change) {
    return !change.edits.empty() &&
           std::ranges::mismatch(server.key, change.edits.front().key).in1 == server.key.end();
  });
}

}  // namespace

std::optional<LateVariables> late_variables(const ConfiguredServer& server,
                                            const Workspace& workspace) {
  const Json entry = Json::trusted(server.entry);
  const auto dashes = std::ranges::find(server.command, "--");
  if (!server.is_gated() || dashes == server.command.end()) return std::nullopt;
  const bool is_one_list = entry["command"].is_array();
  SettingsEdit edit{SettingsEdit::Kind::insert,
                    key_below(server.key, is_one_list ? "command" : "args"),
                    {},
                    is_one_list ? 2U : 1U};
  std::vector<std::string> names;
  const auto add = [&](std::string_view flag, const std::string& name) {
    const auto passes = [&](const std::string& option, const std::string& value) {
      return option.starts_with("--env") &&
             (value == name || value.starts_with(name + '=') || value.contains("${" + name + '}'));
    };
    if (std::adjacent_find(server.command.begin(), dashes, passes) != dashes ||
        std::ranges::count(names, name) > 0)
      return;
    names.push_back(name);
    edit.values.insert(edit.values.end(), {json_quote(flag), json_quote(name)});
  };
  for (const auto& [name, value] : entry[is_one_list ? "environment" : "env"].members()) {
    if (server.env.contains(name)) add("--env", name);
  }
  for (const std::string& name : json_strings(entry["env_vars"])) {
    // init itself has the client pass these, for the gate.
    if (std::ranges::count(folder_variables(), name) == 0) add("--env-if-set", name);
  }
  if (names.empty() || !was_wrapped_by_init(server, workspace)) return std::nullopt;
  const std::string listed = visible(join(names, ", "));
  return LateVariables{listed,
                       {.file = server.file,
                        .summary = format("pass {} on to \"{}\"", listed, visible(server.name)),
                        .client = std::string(server.client->name),
                        .project = server.scope == ConfigScope::user ? "" : workspace.project.root,
                        .edits = {std::move(edit)}}};
}

}  // namespace toolgate

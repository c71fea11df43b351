#include "gate/record/circumstances.h"

#include <deque>
#include <set>

#include "base/os/disk.h"
#include "base/os/files.h"
#include "ruleset/engine/path_judge.h"
#include "ruleset/syntax/policy_file.h"

namespace toolgate {
namespace {

std::string flag_rules_json(const std::string& flags) {
  JsonObject rules;
  const auto file = parse_policy("", flags);
  if (!file) return rules.take();
  for (const RuleList& list : (*file)->lists) {
    std::vector<std::string> patterns;
    patterns.reserve(list.patterns.size());
    for (const Pattern& pattern : list.patterns)
      patterns.push_back((pattern.negated ? "!" : "") + pattern.text);
    rules.raw(section_of(list.kinds.front()), json_string_array(patterns));
  }
  return rules.take();
}

std::string folder_entries_json(const std::string& folder, std::size_t& room,
                                const Secrets& secrets) {
  std::vector<std::string> paths;
  for (std::deque<std::string> pending{""}; !pending.empty(); pending.pop_front()) {
    const auto entries = room > 0 ? disk().list(join_path(folder, pending.front())) : std::nullopt;
    if (!entries || entries->size() > room) {
      room = 0;
      return "null";
    }
    room -= entries->size();
    for (const FolderEntry& entry : *entries) {
      std::string path = pending.front() + entry.name;
      if (entry.kind == FileKind::folder) pending.push_back(path += '/');
      paths.push_back(secrets.mask(path));
    }
  }
  return json_string_array(paths);
}

}  // namespace

std::string launch_json(const Policy& policy, const std::optional<WrappedServer>& wrapped) {
  JsonObject launch;
  launch.string("folder", policy.places().working_folder).string("logs", policy.places().logs);
  const ServerSettings* settings = wrapped ? policy.settings().server(wrapped->name) : nullptr;
  if (wrapped && settings != nullptr) {
    JsonObject server;
    server.string("name", wrapped->name);
    if (const Preset* preset =
            preset_for_command(wrapped->url.empty() ? wrapped->command : std::vector{wrapped->url}))
      server.string("preset", preset->name);
    server.raw("paths", json_string_array(settings->named_paths));
    launch.raw("server", server.raw("allow", flag_rules_json(wrapped->policy)).take());
  }
  return launch.take();
}

std::string deleted_folders_json(const Decision& decision, const Secrets& secrets) {
  JsonObject folders;
  std::set<std::string> seen;
  std::size_t room = max_recorded_entries;
  for (const JudgedEffect& effect : decision.effects) {
    if (effect.kind != EffectKind::remove) continue;
    const bool is_contents =
        base_name(effect.target) == folder_contents && !path_exists(effect.target);
    const std::string folder = is_contents ? parent_path(effect.target) : effect.target;
    if (disk().kind_of(folder) != FileKind::folder) continue;
    // Two names may be one in JSON, which takes no key twice.
    const std::string quoted = json_quote(secrets.mask(folder));
    if (!seen.insert(quoted).second) continue;
    folders.raw(Json::trusted(quoted).string().value_or(""),
                folder_entries_json(folder, room, secrets));
  }
  return seen.empty() ? "" : folders.take();
}

}  // namespace toolgate

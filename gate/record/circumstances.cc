#include "gate/record/circumstances.h"

#include <deque>
#include <set>

#include "base/os/disk.h"
#include "base/os/files.h"
#include "ruleset/engine/path_judge.h"
#include "ruleset/syntax/policy_file.h"

namespace toolgate::gate {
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

std::optional<std::vector<std::string>> paths_in(const std::string& folder, std::size_t& room) {
  std::vector<std::string> paths;
  for (std::deque<std::string> pending{""}; !pending.empty(); pending.pop_front()) {
    const auto entries = room > 0 ? disk().list(join_path(folder, pending.front())) : std::nullopt;
    if (!entries || entries->size() > room) {
      room = 0;
      return std::nullopt;
    }
    room -= entries->size();
    for (const FolderEntry& entry : *entries) {
      std::string path = pending.front() + entry.name;
      if (entry.kind == FileKind::folder) pending.push_back(path += '/');
      paths.push_back(std::move(path));
    }
  }
  return paths;
}

}  // namespace

std::string launch_json(const Policy& policy, const std::string& logs,
                        const std::optional<WrappedServer>& wrapped) {
  JsonObject launch;
  launch.string("folder", policy.places().working_folder).string("logs", logs);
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

std::vector<std::string> folders_deleted_by(const Decision& decision) {
  std::vector<std::string> folders;
  for (const JudgedEffect& effect : decision.effects) {
    if (effect.kind != EffectKind::remove) continue;
    const bool is_contents =
        base_name(effect.target) == folder_contents && !path_exists(effect.target);
    std::string folder = is_contents ? parent_path(effect.target) : effect.target;
    if (disk().kind_of(folder) == FileKind::folder) folders.push_back(std::move(folder));
  }
  return folders;
}

DeletedFolders list_folders(const std::vector<std::string>& folders) {
  DeletedFolders listed;
  std::set<std::string_view> seen;
  std::size_t room = max_recorded_entries;
  for (const std::string& folder : folders) {
    if (seen.insert(folder).second) listed.emplace_back(folder, paths_in(folder, room));
  }
  return listed;
}

std::string folders_json(const DeletedFolders& folders, const Secrets& secrets) {
  JsonObject object;
  std::set<std::string> seen;
  for (const auto& [folder, paths] : folders) {
    // Two names may be one in JSON, which takes no key twice.
    const std::string quoted = json_quote(secrets.mask(folder));
    if (!seen.insert(quoted).second) continue;
    object.raw(Json::trusted(quoted).text(),
               paths ? secrets.mask_json(json_string_array(*paths)) : "null");
  }
  return object.take();
}

}  // namespace toolgate::gate

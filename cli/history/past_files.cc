#include "cli/history/past_files.h"

#include "base/os/disk.h"
#include "base/os/files.h"

namespace toolgate::cli {

void PastFiles::forget() {
  nodes_.clear();
}

PastFiles::Node& PastFiles::add(const std::string& path, bool is_whole) {
  const auto [added, is_new] = nodes_.try_emplace(path, Node{.is_whole = is_whole});
  for (std::string below = path; is_new && below != "/"; below = parent_path(below)) {
    const auto [above, goes_on] =
        nodes_.try_emplace(parent_path(below), Node{.is_whole = is_whole});
    above->second.kind = FileKind::folder;
    above->second.names.emplace(base_name(below));
    if (!goes_on) break;
  }
  return added->second;
}

void PastFiles::recall(const PastCall& call, Recall how) {
  forget();
  const bool all = how == Recall::all;
  std::vector<std::string> read;
  for (const JudgedEffect& effect : call.decision.effects) {
    if (!is_path(effect.kind) || !effect.target.starts_with('/') || call.is_for_contents(effect))
      continue;
    if (all || effect.kind != EffectKind::write) add(effect.target, all);
    if (effect.kind == EffectKind::read) read.push_back(effect.target);
  }
  // No record says what was in a folder that was only read, or copied.
  for (const std::string& path : read) {
    if (disk().kind_of(path) == FileKind::folder) nodes_[path].is_whole = false;
  }
  const auto add_whole = [&](const std::string& path, bool is_folder) {
    Node& node = add(path, all);
    node.is_whole = true;
    if (is_folder) node.kind = FileKind::folder;
  };
  for (const auto& [folder, entries] : call.folders) {
    if (!folder.starts_with('/')) continue;
    add_whole(folder, true);
    if (!entries) continue;
    for (std::string_view entry : *entries) {
      const bool is_folder = entry.ends_with('/');
      add_whole(join_path(folder, entry.substr(0, entry.size() - (is_folder ? 1 : 0))), is_folder);
    }
  }
}

FileKind PastFiles::kind_of(const std::string& path) const {
  const auto node = nodes_.find(path);
  if (node != nodes_.end() && node->second.is_whole) return node->second.kind;
  const FileKind today = disk().kind_of(path);
  return today == FileKind::missing && node != nodes_.end() ? node->second.kind : today;
}

std::optional<std::string> PastFiles::link_target(const std::string& path) const {
  const auto node = nodes_.find(path);
  return node != nodes_.end() && node->second.is_whole ? std::nullopt : disk().link_target(path);
}

std::optional<std::vector<FolderEntry>> PastFiles::list(const std::string& folder) const {
  const auto found = nodes_.find(folder);
  if (found == nodes_.end()) return disk().list(folder);
  const Node& node = found->second;
  auto today = node.is_whole ? std::nullopt : disk().list(folder);
  if (!today && node.kind != FileKind::folder) return std::nullopt;
  std::vector<FolderEntry> entries = std::move(today).value_or(std::vector<FolderEntry>());
  std::erase_if(entries, [&](const FolderEntry& entry) { return node.names.contains(entry.name); });
  for (const std::string& name : node.names)
    entries.push_back({name, kind_of(join_path(folder, name))});
  return entries;
}

}  // namespace toolgate::cli

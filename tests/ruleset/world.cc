#include "tests/ruleset/world.h"

#include <stdexcept>
#include <utility>

#include "ruleset/engine/path.h"

namespace toolgate {
namespace {

template <typename T>
T or_throw(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return std::move(*result);
}

}  // namespace

void MemoryFilesystem::add(std::string_view entry) {
  const std::size_t arrow = entry.find(" -> ");
  std::string path = normal_path(entry.substr(0, arrow));
  if (arrow == std::string_view::npos) {
    kinds_[path] = entry.ends_with('/') ? FileKind::folder : FileKind::file;
  } else {
    kinds_[path] = FileKind::symlink;
    targets_[path] = entry.substr(arrow + 4);
  }
  for (path.resize(path.rfind('/')); !path.empty(); path.resize(path.rfind('/'))) {
    if (!kinds_.emplace(path, FileKind::folder).second) break;
  }
}

FileKind MemoryFilesystem::kind_of(const std::string& path) const {
  if (path != unsearchable_ && is_within(path, unsearchable_)) return FileKind::unknown;
  const auto found = kinds_.find(path);
  return found == kinds_.end() ? FileKind::missing : found->second;
}

std::optional<std::string> MemoryFilesystem::link_target(const std::string& path) const {
  const auto found = targets_.find(path);
  return found == targets_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::vector<FolderEntry>> MemoryFilesystem::list(const std::string& folder) const {
  if (folder == unsearchable_) return std::nullopt;
  const std::string prefix = folder == "/" ? folder : folder + "/";
  std::vector<FolderEntry> entries;
  for (auto at = kinds_.lower_bound(prefix); at != kinds_.end() && at->first.starts_with(prefix);
       ++at) {
    std::string name = at->first.substr(prefix.size());
    if (!name.contains('/')) entries.push_back({std::move(name), at->second});
  }
  if (const auto more = filled_.find(folder); more != filled_.end())
    entries.resize(entries.size() + more->second, {"file", FileKind::file});
  return entries;
}

std::shared_ptr<const PolicyFile> parsed(std::string name, const char* text) {
  return text ? or_throw(parse_policy(std::move(name), text)) : nullptr;
}

World::World() {
  inputs.places = {.home = "/home/me",
                   .project = "/work/app",
                   .working_folder = "/work/app",
                   .state = "/home/me/.local/state/toolgate",
                   .policy_files = {"/home/me/.config/toolgate/policy.toml"}};
  add_files({"/home/me/", "/work/app/"});
}

World::World(const std::string& policy, const std::vector<std::string>& entries) : World() {
  add_layer(LayerKind::project, policy.c_str());
  add_files(entries);
}

void World::add_files(const std::vector<std::string>& entries) {
  for (const std::string& entry : entries) {
    files.add(absolute_path(entry, inputs.places.project, inputs.places.home));
  }
}

void World::add_layer(LayerKind kind, const char* trusted, const char* untrusted) {
  const std::string name = kind == LayerKind::managed ? "managed.toml"
                           : kind == LayerKind::user  ? "user.toml"
                                                      : "toolgate.toml";
  inputs.layers.push_back(
      {kind, inputs.places.project, parsed(name, trusted), parsed("new-" + name, untrusted)});
}

std::shared_ptr<const Policy> World::policy() const {
  return or_throw(Policy::compile(inputs, files));
}

Decision World::decide(std::string_view identity, std::string_view arguments) const {
  return policy()->decide(or_throw(Identity::parse(identity)), or_throw(Json::parse(arguments)));
}

Verdict World::call(std::string_view identity, std::string_view arguments) const {
  return decide(identity, arguments).verdict;
}

Verdict World::listed(std::string_view identity) const {
  return policy()->judge_tool(or_throw(Identity::parse(identity))).verdict;
}

Verdict World::read(std::string_view path) const {
  return call("builtin::read", one_argument("path", path));
}

Verdict World::write(std::string_view path) const {
  return call("builtin::write", one_argument("path", path));
}

Verdict World::remove(std::string_view path) const {
  return call("builtin::delete", one_argument("path", path));
}

Verdict World::fetch(std::string_view url) const {
  return call("builtin::fetch", one_argument("url", url));
}

std::string one_argument(std::string_view key, std::string_view value) {
  return JsonObject().string(key, value).take();
}

}  // namespace toolgate

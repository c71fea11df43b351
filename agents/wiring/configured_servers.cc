#include "agents/wiring/configured_servers.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/os/files.h"
#include "base/os/process.h"

namespace toolgate::agents {
namespace {

bool has_target(const ConfiguredServer& server) {
  return !server.command.empty() || !server.url.empty();
}

// Sets only what the entry has, since a project's may be merged over the user's.
void read_server_entry(Json entry, ConfiguredServer& server) {
  std::vector<std::string>& command = server.command;
  if (entry["command"].is_array()) command = json_strings(entry["command"]);
  if (auto program = entry["command"].string()) {
    if (command.empty()) command.emplace_back();
    command.front() = std::move(*program);
  }
  if (!command.empty() && entry["args"].is_array()) {
    command.resize(1);
    for (std::string& word : json_strings(entry["args"])) command.push_back(std::move(word));
  }
  for (const std::string_view key : {"url", "httpUrl"})
    server.url = entry[key].string().value_or(server.url);
  const std::string type = entry["type"].text();
  const bool is_remote = !server.url.empty() && type != "stdio" && type != "local";
  if (is_remote) command.clear();
  if (!is_remote) server.url.clear();
  const Json variables = entry[server.client->env_key()];
  for (const auto& [name, value] : variables.members()) {
    if (value.type() != Json::Type::null)
      server.env[name] = value.string().value_or(std::string(value.raw()));
  }
  if (entry["env_vars"].is_array()) server.passed_variables = json_strings(entry["env_vars"]);
  server.cwd = entry["cwd"].string().value_or(server.cwd);
  server.enabled = entry["enabled"].boolean().value_or(server.enabled) &&
                   !entry["disabled"].boolean().value_or(false);
}

// `server` is what this entry alone says.
void use_entry(const ConfiguredServer& server, Json entry,
               std::map<std::string, ConfiguredServer>& by_name) {
  const auto [earlier, is_new] = by_name.try_emplace(server.name, server);
  ConfiguredServer& merged = earlier->second;
  if (is_new || !server.client->merges_entries) {
    merged = server;
    return;
  }
  read_server_entry(entry, merged);
  if (!has_target(server)) return;
  merged.file = server.file;
  merged.scope = server.scope;
  merged.key = server.key;
  merged.entry = server.entry;
}

}  // namespace

bool ConfiguredServer::is_gated() const {
  if (command.size() < 2 || command[1] != "serve") return false;
  // A relative path leads into the project.
  const std::string& program = command.front();
  if (!program.starts_with('/')) return program == "toolgate";
  return base_name(program) == "toolgate" || program == real_path("/proc/self/exe");
}

DeclaredServers declared_servers(const McpClient& client, const state::Workspace& workspace) {
  DeclaredServers found;
  SettingsFile users;
  std::map<std::string, ConfiguredServer> by_name;
  for (const auto& [path, scope, key] : client.files(workspace)) {
    const auto settings = scope == ConfigScope::local ? users : SettingsFile::read(path);
    if (!settings) {
      found.problems.push_back(settings.error().message);
      continue;
    }
    if (scope == ConfigScope::user) users = *settings;
    const std::vector<JsonMember> entries = settings->at(key).members();
    const bool is_vetted = !entries.empty() && scope == ConfigScope::project && client.standing;
    const auto standing = is_vetted ? client.standing(path, users, workspace) : ProjectStanding();
    for (const auto& [name, entry] : entries) {
      if (!entry.is_object()) continue;
      const bool is_refused = std::ranges::count(standing.refused, name) > 0;
      ConfiguredServer server{.name = name,
                              .file = path,
                              .enabled = !is_refused,
                              .client = &client,
                              .scope = scope,
                              .key = key_below(key, name),
                              .entry = std::string(entry.raw())};
      read_server_entry(entry, server);
      if (standing.is_trusted && !is_refused) use_entry(server, entry, by_name);
      if (has_target(server)) found.all.push_back(std::move(server));
    }
  }
  for (auto& [name, server] : by_name) {
    if (server.enabled && has_target(server)) found.in_use.push_back(std::move(server));
  }
  return found;
}

std::string expand_as_client(const ConfiguredServer& server, std::string_view text,
                             const state::Workspace& workspace) {
  const std::string_view spelling = server.client->variable_spelling;
  if (spelling.empty()) return std::string(text);
  Environment known = own_environment();
  if (!server.client->agent()) {
    known["workspaceFolder"] = workspace.project.root;
    known["userHome"] = workspace.folders.home;
  }
  const RE2 reference{std::string(spelling)};
  std::string expanded;
  re2::StringPiece rest(text.data(), text.size());
  const char* copied = rest.data();
  re2::StringPiece whole;
  std::string name;
  std::string fallback;
  while (RE2::FindAndConsume(&rest, reference, &whole, &name, &fallback)) {
    const auto value = known.find(name);
    if (value == known.end() && fallback.empty()) continue;
    expanded.append(copied, whole.data());
    expanded += value != known.end() ? value->second : fallback.substr(2);
    copied = rest.data();
  }
  return expanded.append(copied, std::to_address(text.end()));
}

}  // namespace toolgate::agents

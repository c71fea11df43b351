#include "agents/wiring/configured_servers.h"

#include <algorithm>

#include <re2/re2.h>

#include "agents/wiring/settings_file.h"
#include "base/os/files.h"
#include "base/os/process.h"

namespace toolgate {
namespace {

// Sets only what the entry has, since Codex and opencode merge a project's over the user's.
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
  const std::string type = entry["type"].string().value_or("");
  const bool is_remote = !server.url.empty() && type != "stdio" && type != "local";
  if (is_remote) command.clear();
  if (!is_remote) server.url.clear();
  const Json variables = entry[server.client == McpClient::opencode ? "environment" : "env"];
  for (const auto& [name, value] : variables.members()) {
    if (value.type() != Json::Type::null)
      server.env[name] = value.string().value_or(std::string(value.raw()));
  }
  if (entry["env_vars"].is_array()) server.passed_variables = json_strings(entry["env_vars"]);
  server.cwd = entry["cwd"].string().value_or(server.cwd);
  server.enabled = entry["enabled"].boolean().value_or(server.enabled) &&
                   !entry["disabled"].boolean().value_or(false);
}

class ServerReading {
 public:
  ServerReading(McpClient client, const Workspace& workspace)
      : client_(client), workspace_(workspace) {}

  DeclaredServers read() {
    for (const ConfigFile& file : server_files(client_, workspace_)) read_file(file);
    for (auto& [name, server] : by_name_) {
      if (server.enabled && (!server.command.empty() || !server.url.empty()))
        found_.in_use.push_back(std::move(server));
    }
    return std::move(found_);
  }

 private:
  void read_file(const ConfigFile& file) {
    KeyPath key{servers_key(client_, file.path)};
    if (file.scope == ConfigScope::local) {
      key.insert(key.begin(), {"projects", claude_project_key(workspace_)});
      read_table(claude_project_[key.back()], file, key);
      return;
    }
    auto settings = SettingsFile::read(file.path);
    if (!settings) {
      found_.problems.push_back(settings.error().message);
      return;
    }
    if (file.scope == ConfigScope::user) {
      user_ = *settings;
      if (client_ == McpClient::claude)
        claude_project_ = user_.at({"projects", claude_project_key(workspace_)});
    }
    read_table(settings->at(key), file, key);
  }

  void read_table(Json table, const ConfigFile& file, const KeyPath& key) {
    const std::vector<JsonMember> entries = table.members();
    if (entries.empty()) return;
    const bool is_projects = file.scope == ConfigScope::project;
    const std::vector<std::string> refused =
        is_projects && client_ == McpClient::claude ? refused_by_claude() : KeyPath();
    const bool counts = !is_projects || client_ != McpClient::codex || codex_trusts(file.path);
    for (const auto& [name, entry] : entries) {
      if (!entry.is_object()) continue;
      ConfiguredServer server{.name = name,
                              .file = file.path,
                              .enabled = std::ranges::count(refused, name) == 0,
                              .client = client_,
                              .scope = file.scope,
                              .key = key_below(key, name),
                              .entry = std::string(entry.raw())};
      const bool is_used = counts && server.enabled;
      read_server_entry(entry, server);
      if (is_used) use(server, entry);
      if (!server.command.empty() || !server.url.empty()) found_.all.push_back(std::move(server));
    }
  }

  void use(const ConfiguredServer& server, Json entry) {
    const auto [earlier, is_new] = by_name_.try_emplace(server.name, server);
    if (is_new) return;
    ConfiguredServer& merged = earlier->second;
    if (client_ != McpClient::codex && client_ != McpClient::opencode) {
      merged = server;
      return;
    }
    read_server_entry(entry, merged);
    if (server.command.empty() && server.url.empty()) return;
    merged.file = server.file;
    merged.scope = server.scope;
    merged.key = server.key;
    merged.entry = server.entry;
  }

  std::vector<std::string> refused_by_claude() const {
    const KeyPath key{"disabledMcpjsonServers"};
    std::vector<std::string> names = json_strings(claude_project_[key.front()]);
    const std::string& root = workspace_.project.root;
    for (const std::string& path :
         {user_settings_path(Agent::claude, workspace_), join_path(root, ".claude/settings.json"),
          join_path(root, ".claude/settings.local.json")}) {
      const SettingsFile settings = settings_or_none(path);
      for (std::string& name : json_strings(settings.at(key))) names.push_back(std::move(name));
    }
    return names;
  }

  bool codex_trusts(const std::string& path) const {
    const Project& project = workspace_.project;
    for (const std::string& folder :
         {parent_path(parent_path(path)), project.root, project.main_worktree}) {
      if (const auto level = user_.at({"projects", folder, "trust_level"}).string())
        return level == "trusted";
    }
    return false;
  }

  McpClient client_;
  const Workspace& workspace_;
  SettingsFile user_;
  Json claude_project_;  // Within `user_`.
  std::map<std::string, ConfiguredServer> by_name_;
  DeclaredServers found_;
};

}  // namespace

bool ConfiguredServer::is_gated() const {
  if (command.size() < 2 || command[1] != "serve") return false;
  // A relative path leads into the project.
  const std::string& program = command.front();
  if (!program.starts_with('/')) return program == "toolgate";
  return base_name(program) == "toolgate" || program == real_path("/proc/self/exe");
}

DeclaredServers declared_servers(McpClient client, const Workspace& workspace) {
  return ServerReading(client, workspace).read();
}

Result<std::vector<ConfiguredServer>> configured_servers(Agent agent, const Workspace& workspace) {
  DeclaredServers declared = declared_servers(client_of(agent), workspace);
  if (!declared.problems.empty()) return fail("{}", declared.problems.front());
  return std::move(declared.in_use);
}

std::string servers_key(McpClient client, std::string_view path) {
  if (client == McpClient::codex) return "mcp_servers";
  if (client == McpClient::opencode) return "mcp";
  return client == McpClient::vscode && base_name(path) == "mcp.json" ? "servers" : "mcpServers";
}

std::string expand_as_client(const ConfiguredServer& server, std::string_view text,
                             const Workspace& workspace) {
  // Each has the whole reference, the name and the default as its groups.
  static constexpr std::string_view spellings[] = {
      R"((\$\{(\w+)(:-[^}]*)?\}))",   "",
      R"((\$\{?(\w+)(:-[^}]*)?\}?))", R"((\{env:(\w+)()\}))",
      R"((\$\{(?:env:)?(\w+)()\}))",  R"((\$\{(?:env:)?(\w+)()\}))"};
  const std::string_view spelling = std::span(spellings)[std::to_underlying(server.client)];
  if (spelling.empty()) return std::string(text);
  Environment known = own_environment();
  if (!agent_of(server.client)) {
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

}  // namespace toolgate

// The agents and editors that start MCP servers, and where each keeps its configuration.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agents/shell/agent_process.h"
#include "agents/wiring/settings_file.h"
#include "identity/agent.h"
#include "state/workspace/workspace.h"

namespace toolgate::agents {

enum class ConfigScope : std::uint8_t {
  user,
  project,  // A file in the project, which anybody may have written.
  local,    // For this project, but in the user's own file.
};

struct ConfigFile {
  std::string path;
  ConfigScope scope = ConfigScope::user;
  KeyPath key{"mcpServers"};  // Of its table of servers.
};

using ConfigFiles = std::vector<ConfigFile>;

// What a client makes of the servers in a project's file.
struct ProjectStanding {
  bool is_trusted = true;
  std::vector<std::string> refused;
};

struct McpClient {
  std::string_view name;
  // Such as ~/.codex, wherever the client's own variables have moved it.
  std::string (*folder)(const state::Workspace& workspace) = nullptr;
  // Those that may declare servers, whether or not they exist. A later one overrides an earlier.
  ConfigFiles (*files_from)(const std::string& folder, const state::Workspace& workspace) = nullptr;
  // Null if it takes them all.
  ProjectStanding (*standing)(const std::string& path, const SettingsFile& users,
                              const state::Workspace& workspace) = nullptr;

  // A regex for a variable that it fills in, with the whole, the name and the default as groups.
  std::string_view variable_spelling;
  bool merges_entries = false;      // Of one name, key by key.
  bool has_command_lists = false;   // An entry is {type: "local", command: [...], environment}.
  bool clears_environment = false;  // But for the variables in an entry's `env_vars`.
  // What an entry of the gate's gets. The gate asks, so the client need not, and must wait.
  std::string_view forced_keys = "{}";
  std::string_view default_keys = "{}";
  std::string_view redirect_uri;  // Of its own logins.
  std::string_view agents_key;    // Of the table of ACP agents in its first file, if it runs any.
  // Whether it declines a server's questions without showing them to anybody. May be null.
  bool (*declines_unseen)(const AgentProcess& process) = nullptr;

  std::optional<Agent> agent() const { return agent_names.find(name); }  // None for an editor.
  std::string_view env_key() const { return has_command_lists ? "environment" : "env"; }
  ConfigFiles files(const state::Workspace& workspace) const {
    return files_from(folder(workspace), workspace);
  }
  // Where a user can override a project's entries, if anywhere.
  std::optional<ConfigFile> local_file(const state::Workspace& workspace) const;
};

using McpClients = std::vector<const McpClient*>;

const McpClient& client_of(Agent agent);

// The agents, and then the editors.
McpClients all_clients();
std::vector<std::string_view> client_names();

// Those whose program is on PATH, or that have a configuration.
McpClients installed_clients(const state::Workspace& workspace);

// What to say when there is none, with the project's files that nothing wraps for that reason.
std::string no_client_advice(const state::Workspace& workspace);

// Whether several clients read it.
bool is_common_file(std::string_view path);

// The path in a variable, if that is set.
std::string moved_path(std::string_view variable, const std::string& otherwise);

// From the project's root down to the working folder.
std::vector<std::string> folders_in_project(const state::Project& project);

// `files`, and then those of these names in each of those folders, with their servers at `key`.
ConfigFiles with_project_files(ConfigFiles files, const std::vector<std::string_view>& names,
                               const state::Workspace& workspace,
                               const std::string& key = "mcpServers");

}  // namespace toolgate::agents

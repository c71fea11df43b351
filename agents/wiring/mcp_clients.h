// The agents and editors that start MCP servers, and where each keeps its configuration.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gate/policy/workspace.h"
#include "identity/agent.h"

namespace toolgate {

// The first are the agents, in their order.
enum class McpClient : std::uint8_t { claude, codex, gemini, opencode, cursor, vscode };

inline constexpr Names<McpClient, 6> mcp_client_names{
    {"claude", "codex", "gemini", "opencode", "cursor", "vscode"}};

inline McpClient client_of(Agent agent) {
  return static_cast<McpClient>(agent);
}

// Nothing for an editor.
inline std::optional<Agent> agent_of(McpClient client) {
  return agent_names.find(mcp_client_names[client]);
}

enum class ConfigScope : std::uint8_t {
  user,
  project,  // A file in the project, which anybody may have written.
  local,    // For this project, but in the user's own file.
};

struct ConfigFile {
  std::string path;
  ConfigScope scope = ConfigScope::user;
};

// Such as ~/.codex, wherever the client's own variables have moved it.
std::string client_folder(McpClient client, const Workspace& workspace);

// Where the user's own hooks and permissions go.
std::string user_settings_path(Agent agent, const Workspace& workspace);

// ~/.claude.json, and the key of this folder among its `projects`.
std::string claude_state_path(const Workspace& workspace);
std::string claude_project_key(const Workspace& workspace);

// Those that may declare servers, whether or not they exist. A later one overrides an earlier.
std::vector<ConfigFile> server_files(McpClient client, const Workspace& workspace);

// Whether both Claude Code and VS Code read it.
bool is_common_file(std::string_view path);

// Those whose program is on PATH, or that have a configuration.
std::vector<McpClient> installed_clients(const Workspace& workspace);

// What to say when there is none, with the project's files that nothing wraps for that reason.
std::string no_client_advice(const Workspace& workspace);

}  // namespace toolgate

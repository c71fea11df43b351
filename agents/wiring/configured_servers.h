// The MCP servers that an agent's own configuration declares.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "agents/wiring/mcp_clients.h"
#include "gate/policy/workspace.h"
#include "identity/agent.h"
#include "ruleset/syntax/policy_edit.h"

namespace toolgate {

// Variables are unexpanded in every field.
struct ConfiguredServer {
  std::string name;
  std::string file;
  std::vector<std::string> command;  // Program and arguments; empty for a remote one.
  std::string url;
  std::map<std::string, std::string> env;
  std::vector<std::string> passed_variables;  // Codex's `env_vars`.
  std::string cwd;
  bool enabled = true;

  McpClient client = McpClient::claude;
  ConfigScope scope = ConfigScope::user;
  KeyPath key;        // Of its entry in the file.
  std::string entry;  // As JSON.

  // Whether its command is `toolgate serve`.
  bool is_gated() const;
};

// Those that the agent would use in this folder, one for each name, by its own precedence.
Result<std::vector<ConfiguredServer>> configured_servers(Agent agent, const Workspace& workspace);

struct DeclaredServers {
  std::vector<ConfiguredServer> all;  // Also those that are off, overridden or not trusted.
  std::vector<ConfiguredServer> in_use;
  std::vector<std::string> problems;  // One for each file that cannot be read.
};

DeclaredServers declared_servers(McpClient client, const Workspace& workspace);

// The key of the table of servers in a file.
std::string servers_key(McpClient client, std::string_view path);

// `text` with the variables replaced that the server's client would replace. Unset ones stay.
std::string expand_as_client(const ConfiguredServer& server, std::string_view text,
                             const Workspace& workspace);

}  // namespace toolgate

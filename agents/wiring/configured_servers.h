// The MCP servers that an agent's own configuration declares.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "agents/wiring/mcp_clients.h"

namespace toolgate::agents {

// Variables are unexpanded in every field.
struct ConfiguredServer {
  std::string name;
  std::string file;
  std::vector<std::string> command;  // Program and arguments; empty for a remote one.
  std::string url;
  std::map<std::string, std::string> env;
  std::vector<std::string> passed_variables;  // Its `env_vars`.
  std::string cwd;
  bool enabled = true;

  const McpClient* client = nullptr;
  ConfigScope scope = ConfigScope::user;
  KeyPath key;        // Of its entry in the file.
  std::string entry;  // As JSON.

  // Whether its command is `toolgate serve`.
  bool is_gated() const;
};

struct DeclaredServers {
  std::vector<ConfiguredServer> all;     // Also those that are off, overridden or not trusted.
  std::vector<ConfiguredServer> in_use;  // In this folder: one for each name, by its precedence.
  std::vector<std::string> problems;     // One for each file that cannot be read.
};

DeclaredServers declared_servers(const McpClient& client, const state::Workspace& workspace);

// `text` with the variables replaced that the server's client would replace. Unset ones stay.
std::string expand_as_client(const ConfiguredServer& server, std::string_view text,
                             const state::Workspace& workspace);

}  // namespace toolgate::agents

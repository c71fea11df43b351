#include "agents/wiring/mcp_clients.h"

#include <algorithm>
#include <set>

#include "base/os/files.h"
#include "base/os/process.h"
#include "base/text.h"
#include "ruleset/engine/path.h"

namespace toolgate {
namespace {

std::string moved_path(std::string_view variable, const std::string& otherwise) {
  const std::string value = environment_variable(variable);
  return value.empty() ? otherwise : normal_path(join_path(real_path(".").value_or("/"), value));
}

// From the project's root down to the working folder.
std::vector<std::string> folders_in_project(const Project& project) {
  std::vector<std::string> folders;
  for (std::string folder = project.working_folder; is_within(folder, project.root);
       folder = parent_path(folder)) {
    folders.insert(folders.begin(), folder);
  }
  return folders;
}

}  // namespace

std::string client_folder(McpClient client, const Workspace& workspace) {
  const std::string& home = workspace.folders.home;
  const std::string config = parent_path(workspace.folders.config);
  switch (client) {
    case McpClient::claude:
      return moved_path("CLAUDE_CONFIG_DIR", join_path(home, ".claude"));
    case McpClient::codex: {
      // Codex resolves only this one, and the path is part of a hook's name.
      const std::string moved = moved_path("CODEX_HOME", "");
      const std::string spelled_home = moved_path("HOME", home);
      return moved.empty() ? join_path(spelled_home, ".codex") : real_path(moved).value_or(moved);
    }
    case McpClient::gemini:
      return join_path(moved_path("GEMINI_CLI_HOME", home), ".gemini");
    case McpClient::opencode:
      return join_path(config, "opencode");
    case McpClient::cursor:
      return join_path(home, ".cursor");
    case McpClient::vscode:
      break;
  }
  return join_path(config, "Code/User");
}

std::string user_settings_path(Agent agent, const Workspace& workspace) {
  const std::string folder = client_folder(client_of(agent), workspace);
  if (agent == Agent::codex) return join_path(folder, "config.toml");
  if (agent != Agent::opencode) return join_path(folder, "settings.json");
  const std::string commented = join_path(folder, "opencode.jsonc");
  return path_exists(commented) ? commented : join_path(folder, "opencode.json");
}

std::string claude_state_path(const Workspace& workspace) {
  return join_path(moved_path("CLAUDE_CONFIG_DIR", workspace.folders.home), ".claude.json");
}

std::string claude_project_key(const Workspace& workspace) {
  const Project& project = workspace.project;
  std::string key = project.working_folder;
  for (const std::string& folder : folders_in_project(project)) {
    if (path_exists(join_path(folder, ".git"))) key = folder;
  }
  return key == project.root && !project.main_worktree.empty() ? project.main_worktree : key;
}

std::vector<ConfigFile> server_files(McpClient client, const Workspace& workspace) {
  const std::string folder = client_folder(client, workspace);
  std::vector<ConfigFile> files;
  const auto of_user = [&](const std::string& path) {
    if (!path.empty()) files.push_back({join_path(folder, path), ConfigScope::user});
  };
  const auto of_project = [&](std::initializer_list<std::string_view> names) {
    for (const std::string& start : folders_in_project(workspace.project)) {
      for (const std::string_view name : names)
        files.push_back({join_path(start, name), ConfigScope::project});
    }
  };
  switch (client) {
    case McpClient::claude:
      of_user(claude_state_path(workspace));
      // It looks in every folder above, also past the top of the repository.
      for (std::string above = workspace.project.working_folder; above != "/";
           above = parent_path(above)) {
        files.insert(files.begin() + 1, {join_path(above, ".mcp.json"), ConfigScope::project});
      }
      files.push_back({claude_state_path(workspace), ConfigScope::local});
      break;
    case McpClient::codex:
      of_user("config.toml");
      of_project({".codex/config.toml"});
      break;
    case McpClient::gemini:
      of_user("settings.json");
      of_project({".gemini/settings.json"});
      break;
    case McpClient::opencode:
      for (const char* name : {"config.json", "opencode.json", "opencode.jsonc"}) of_user(name);
      of_user(moved_path("OPENCODE_CONFIG", ""));
      of_project({"opencode.json", "opencode.jsonc"});
      of_project({".opencode/opencode.json", ".opencode/opencode.jsonc"});
      if (const std::string more = moved_path("OPENCODE_CONFIG_DIR", folder); more != folder) {
        for (const char* name : {"opencode.json", "opencode.jsonc"}) of_user(join_path(more, name));
      }
      break;
    case McpClient::cursor:
      of_user("mcp.json");
      of_project({".cursor/mcp.json"});
      break;
    case McpClient::vscode:
      of_user(join_path(workspace.folders.home, ".copilot/mcp-config.json"));
      of_user("mcp.json");
      of_project({".mcp.json", ".vscode/mcp.json"});
      break;
  }
  return files;
}

bool is_common_file(std::string_view path) {
  return base_name(path) == ".mcp.json";
}

std::vector<McpClient> installed_clients(const Workspace& workspace) {
  std::vector<McpClient> installed;
  for (const std::string_view name : mcp_client_names.words) {
    const McpClient client = mcp_client_names.find(name).value_or(McpClient::claude);
    const bool is_agent = agent_of(client).has_value();
    // A project's file tells only that a teammate has the agent. An editor gets nothing but its
    // servers wrapped, so there any file of its own will do.
    const bool has_file =
        std::ranges::any_of(server_files(client, workspace), [&](const ConfigFile& file) {
          const bool tells =
              is_agent ? file.scope == ConfigScope::user : !is_common_file(file.path);
          return tells && path_exists(file.path);
        });
    if (has_file || (is_agent && (is_folder(client_folder(client, workspace)) ||
                                  find_program({{std::string(name)}, own_environment(), "/"})))) {
      installed.push_back(client);
    }
  }
  return installed;
}

std::string no_client_advice(const Workspace& workspace) {
  std::set<std::string> unwrapped;
  for (const std::string_view name : mcp_client_names.words) {
    for (const ConfigFile& file : server_files(mcp_client_names.find(name).value(), workspace)) {
      if (path_exists(file.path))
        unwrapped.insert(relative_path(file.path, workspace.project.root));
    }
  }
  return format("no agent was found{}; name yours, as in `toolgate init claude`",
                unwrapped.empty() ? "" : ", so no server is wrapped in " + join(unwrapped, ", "));
}

}  // namespace toolgate

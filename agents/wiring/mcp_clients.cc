#include "agents/wiring/mcp_clients.h"

#include <algorithm>
#include <set>

#include "agents/adapter.h"
#include "base/os/files.h"
#include "base/os/process.h"
#include "base/text.h"
#include "ruleset/engine/path.h"

namespace toolgate::agents {
namespace {

constexpr std::string_view editors_variable = R"((\$\{(?:env:)?(\w+)()\}))";

ConfigFiles cursor_files(const std::string& folder, const state::Workspace& workspace) {
  return with_project_files({{join_path(folder, "mcp.json")}}, {".cursor/mcp.json"}, workspace);
}

ConfigFiles vscode_files(const std::string& folder, const state::Workspace& workspace) {
  const std::string copilot = join_path(workspace.folders.home, ".copilot/mcp-config.json");
  ConfigFiles files = with_project_files({{copilot}, {join_path(folder, "mcp.json")}},
                                         {".mcp.json", ".vscode/mcp.json"}, workspace);
  for (ConfigFile& file : files) {
    if (base_name(file.path) == "mcp.json") file.key = {"servers"};
  }
  return files;
}

ConfigFiles zed_files(const std::string& folder, const state::Workspace& workspace) {
  const std::string key = "context_servers";
  return with_project_files({{join_path(folder, "settings.json"), ConfigScope::user, {key}}},
                            {".zed/settings.json"}, workspace, key);
}

constexpr McpClient editors[] = {
    {.name = "cursor",
     .folder = [](const state::Workspace& at) { return join_path(at.folders.home, ".cursor"); },
     .files_from = cursor_files,
     .variable_spelling = editors_variable,
     .redirect_uri = "http://localhost:8787/callback"},
    {.name = "vscode",
     .folder =
         [](const state::Workspace& at) {
           return join_path(parent_path(at.folders.config), "Code/User");
         },
     .files_from = vscode_files,
     .variable_spelling = editors_variable,
     .redirect_uri = "http://127.0.0.1:33418/"},
    {.name = "zed",
     .folder =
         [](const state::Workspace& at) {
           return join_path(parent_path(at.folders.config), "zed");
         },
     .files_from = zed_files,
     .agents_key = "agent_servers"},
};

}  // namespace

std::optional<ConfigFile> McpClient::local_file(const state::Workspace& workspace) const {
  const ConfigFiles all = files(workspace);
  return all.back().scope == ConfigScope::local ? std::optional(all.back()) : std::nullopt;
}

const McpClient& client_of(Agent agent) {
  return adapter_of(agent).client;
}

McpClients all_clients() {
  McpClients all;
  for (std::size_t at = 0; at < agent_count; ++at)
    all.push_back(&client_of(static_cast<Agent>(at)));
  for (const McpClient& editor : editors) all.push_back(&editor);
  return all;
}

std::vector<std::string_view> client_names() {
  return mapped(all_clients(), &McpClient::name);
}

McpClients installed_clients(const state::Workspace& workspace) {
  McpClients installed;
  for (const McpClient* client : all_clients()) {
    const bool is_agent = client->agent().has_value();
    // A project's file tells only that a teammate has the agent. An editor gets nothing but its
    // servers wrapped, so there any file of its own will do.
    const bool has_file =
        std::ranges::any_of(client->files(workspace), [&](const ConfigFile& file) {
          const bool tells =
              is_agent ? file.scope == ConfigScope::user : !is_common_file(file.path);
          return tells && path_exists(file.path);
        });
    if (has_file ||
        (is_agent && (is_folder(client->folder(workspace)) ||
                      find_program({{std::string(client->name)}, own_environment(), "/"})))) {
      installed.push_back(client);
    }
  }
  return installed;
}

std::string no_client_advice(const state::Workspace& workspace) {
  std::set<std::string> unwrapped;
  for (const McpClient* client : all_clients()) {
    for (const ConfigFile& file : client->files(workspace)) {
      if (path_exists(file.path))
        unwrapped.insert(relative_path(file.path, workspace.project.root));
    }
  }
  return format("no agent was found{}; name yours, as in `toolgate init claude`",
                unwrapped.empty() ? "" : ", so no server is wrapped in " + join(unwrapped, ", "));
}

bool is_common_file(std::string_view path) {
  return base_name(path) == ".mcp.json";
}

std::string moved_path(std::string_view variable, const std::string& otherwise) {
  const std::string value = environment_variable(variable);
  return value.empty() ? otherwise : normal_path(join_path(real_path(".").value_or("/"), value));
}

std::vector<std::string> folders_in_project(const state::Project& project) {
  std::vector<std::string> folders;
  for (std::string folder = project.working_folder; is_within(folder, project.root);
       folder = parent_path(folder)) {
    folders.insert(folders.begin(), folder);
  }
  return folders;
}

ConfigFiles with_project_files(ConfigFiles files, const std::vector<std::string_view>& names,
                               const state::Workspace& workspace, const std::string& key) {
  for (const std::string& folder : folders_in_project(workspace.project)) {
    for (const std::string_view name : names)
      files.push_back({join_path(folder, name), ConfigScope::project, {key}});
  }
  return files;
}

}  // namespace toolgate::agents

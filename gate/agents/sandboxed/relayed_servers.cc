#include "gate/agents/sandboxed/relayed_servers.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "gate/agents/wiring/configured_servers.h"
#include "gate/agents/wiring/settings_file.h"
#include "gate/audit/secrets.h"

namespace toolgate {
namespace {

// By its first name, which covers a submodule or a symlink on the way too.
bool came_with_checkout(const std::string& file, const std::string& project) {
  bool has_repository = false;
  for (std::string folder = project; folder != "/"; folder = parent_path(folder))
    has_repository = has_repository || path_exists(join_path(folder, ".git"));
  if (!has_repository) return false;
  const std::string name = relative_path(file, project);
  return output_of(
             {{"git", "--literal-pathspecs", "ls-files", "--", name.substr(0, name.find('/'))},
              environment_avoiding(project),
              project}) != "";
}

RelayedServer relayed_server(const ConfiguredServer& server, const Workspace& workspace) {
  const auto filled = [&](const std::string& text) {
    return expand_as_client(server, text, workspace);
  };
  RelayedServer relayed{.name = server.name,
                        .program = server.command.front(),
                        .serve = {.written = {server.command.begin() + 2, server.command.end()},
                                  .cwd = filled(server.cwd)}};
  for (const std::string& word : relayed.serve.written) relayed.serve.words.push_back(filled(word));
  std::vector<std::string> line;
  if (!server.cwd.empty()) line.push_back("PWD=" + server.cwd);
  Secrets secrets;
  secrets.learn_from({server.env.begin(), server.env.end()});
  for (const auto& [name, value] : server.env) {
    relayed.serve.environment[name] = filled(value);
    line.push_back(format("{}={}", name, value));
  }
  line.insert(line.end(), {"toolgate", "serve"});
  line.insert(line.end(), relayed.serve.written.begin(), relayed.serve.written.end());
  relayed.written = json_string_array(line);
  for (const std::string& word : relayed.serve.written) {
    // As in `--header 'Authorization: …'` and `--env TOKEN=…`.
    const std::size_t end = word.find_first_of(":=");
    if (end != std::string::npos && is_secret_name(word.substr(0, end)) && !word.contains("${"))
      secrets.learn(word.substr(end + 1));
  }
  for (std::string& word : line) word = secrets.mask(word);
  relayed.shown = shell_words(line);
  return relayed;
}

}  // namespace

Result<std::vector<RelayedServer>> relayed_servers(Agent agent, const Workspace& workspace) {
  const auto configured = configured_servers(agent, workspace);
  TOOLGATE_CHECK(configured);
  std::vector<RelayedServer> relayed;
  for (const ConfiguredServer& server : *configured) {
    if (server.is_gated()) relayed.push_back(relayed_server(server, workspace));
  }
  return relayed;
}

void refuse_unseen_from_checkout(Agent agent, const LivePolicy& policy,
                                 std::vector<RelayedServer>& servers) {
  const auto is_trusted = [](const PolicySource& source) {
    return source.trusted_text().has_value();
  };
  if (servers.empty() || std::ranges::any_of(policy.sources(), is_trusted)) return;
  const Workspace& workspace = policy.workspace();
  const McpClient client = client_of(agent);
  for (const auto& [path, scope] : server_files(client, workspace)) {
    if (scope != ConfigScope::project || !path_exists(path) ||
        !came_with_checkout(path, workspace.project.root))
      continue;
    // Some agents merge a project's entry into the user's of the same name.
    const SettingsFile file = SettingsFile::read(path).value_or(SettingsFile());
    for (RelayedServer& server : servers) {
      if (file.at({servers_key(client, path), server.name}).is_missing()) continue;
      server.serve.refusal = format(
          "the server \"{}\" is declared in {}, which git tracks, and the project is not trusted, "
          "so --yes does not cover it; agree on a terminal, or run `toolgate trust`",
          visible(server.name), visible(relative_path(path, workspace.project.root)));
    }
  }
}

}  // namespace toolgate

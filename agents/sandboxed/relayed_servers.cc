#include "agents/sandboxed/relayed_servers.h"

#include <algorithm>

#include "agents/wiring/server_wrapping.h"
#include "agents/wiring/settings_file.h"
#include "agents/wiring/wiring_journal.h"
#include "base/digest.h"
#include "base/os/files.h"
#include "base/secrets.h"
#include "base/text.h"

namespace toolgate::agents {
namespace {

// The entry is compared too, since the file may have changed after it was read from it.
bool is_as_init_left_it(const ConfiguredServer& entry, const state::Workspace& workspace) {
  const auto record = WiringJournal::look(workspace);
  if (!record || !record->files.contains(entry.file)) return false;
  const std::string text = text_or_empty(entry.file, max_agent_settings_bytes);
  const auto settings = SettingsFile::parse(entry.file, text);
  return record->files.at(entry.file).digest == sha256({text}) && settings &&
         settings->at(entry.key).raw() == entry.entry;
}

// Some agents merge a project's entry into the user's, so one entry must hold all of it.
bool is_users_own_server(const ConfiguredServer& server, const DeclaredServers& declared,
                         const state::Workspace& workspace) {
  return std::ranges::any_of(declared.all, [&](const ConfiguredServer& entry) {
    return entry.command == server.command && entry.env == server.env && entry.cwd == server.cwd &&
           (entry.scope != ConfigScope::project || is_as_init_left_it(entry, workspace));
  });
}

// The gate's own words are masked one by one, so that none can hide another.
std::string shown_line(const ConfiguredServer& server) {
  std::vector<std::string> words;
  if (!server.cwd.empty()) words.push_back("PWD=" + server.cwd);
  for (const auto& [name, value] : server.env)
    words.push_back(format("{}={}", name, is_secret_name(name) ? "[masked]" : value));
  words.emplace_back("toolgate");
  const auto dashes = std::ranges::find(server.command, "--");
  words.insert(words.end(), server.command.begin() + 1, dashes);
  for (std::string& word : words) word = without_secrets({}, word);
  if (dashes == server.command.end()) return shell_words(words);
  return format("{} {}", shell_words(words),
                without_secrets({}, shell_words({dashes, server.command.end()})));
}

RelayedServer relayed_server(const ConfiguredServer& server, const state::Workspace& workspace) {
  const auto filled = [&](const std::string& text) {
    return expand_as_client(server, text, workspace);
  };
  RelayedServer relayed{.name = server.name,
                        .program = server.command.front(),
                        .serve = {.written = {server.command.begin() + 2, server.command.end()},
                                  .cwd = filled(server.cwd)},
                        .shown = shown_line(server)};
  for (const std::string& word : relayed.serve.written) relayed.serve.words.push_back(filled(word));
  std::vector<std::string> rest{server.cwd};
  for (const auto& [name, value] : server.env) {
    relayed.serve.environment[name] = filled(value);
    rest.insert(rest.end(), {name, value});
  }
  relayed.written = json_string_array(relayed.serve.written) + json_string_array(rest);
  return relayed;
}

}  // namespace

Result<std::vector<RelayedServer>> relayed_servers(Agent agent, const state::Workspace& workspace) {
  const DeclaredServers declared = declared_servers(client_of(agent), workspace);
  if (!declared.problems.empty()) return fail("{}", declared.problems.front());
  std::vector<RelayedServer> relayed;
  for (const ConfiguredServer& server : declared.in_use) {
    if (!server.is_gated()) continue;
    relayed.push_back(relayed_server(server, workspace));
    relayed.back().is_users_own = is_users_own_server(server, declared, workspace);
  }
  return relayed;
}

}  // namespace toolgate::agents

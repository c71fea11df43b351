#include "cli/init/init_dialog.h"

#include <algorithm>
#include <set>

#include "base/async/event_loop.h"
#include "base/os/files.h"
#include "base/text.h"
#include "cli/output.h"
#include "gate/approval/terminal_channel.h"

namespace toolgate::cli {

Result<agents::McpClients> named_clients(const InitOptions& options) {
  const std::vector<std::string_view> known = agents::client_names();
  for (const std::string& word : options.agents) {
    if (std::ranges::count(known, ascii_lower(word)) == 0)
      return fail("\"{}\" is none of {}", word, join(known, ", "));
  }
  agents::McpClients clients = agents::all_clients();
  std::erase_if(clients, [&](const agents::McpClient* client) {
    return std::ranges::count(options.agents, client->name, ascii_lower) == 0;
  });
  return clients;
}

std::string short_path(const std::string& path, const state::Workspace& workspace) {
  const std::string& home = workspace.folders.home;
  if (is_within(path, workspace.project.root)) return relative_path(path, workspace.project.root);
  return is_within(path, home) && path != home ? "~/" + relative_path(path, home) : path;
}

std::vector<std::vector<agents::WiringChange>> changes_by_file(
    std::vector<agents::WiringChange> changes) {
  std::vector<std::vector<agents::WiringChange>> files;
  std::map<std::string, std::size_t> places;
  for (agents::WiringChange& change : changes) {
    const auto [place, is_new] = places.try_emplace(change.file, files.size());
    if (is_new) files.emplace_back();
    files[place->second].push_back(std::move(change));
  }
  return files;
}

void print_changes(const std::vector<agents::WiringChange>& changes,
                   const state::Workspace& workspace) {
  for (const std::vector<agents::WiringChange>& file : changes_by_file(changes)) {
    print(visible(short_path(file.front().file, workspace)));
    std::set<std::string_view> shown;
    for (const agents::WiringChange& change : file) {
      if (shown.insert(change.summary).second)
        print("  " + replace_all(visible_lines(change.summary), "\n", "\n  "));
    }
  }
}

Result<bool> user_agrees(const InitOptions& options, const std::string& question) {
  if (options.yes) return true;
  gate::TerminalChannel terminal;
  const gate::Question asked{.text = "\n" + question, .choices = {"no", "yes"}};
  const auto answer = run_to_end(terminal.ask(asked));
  if (!answer) return fail("nothing was changed, since no terminal answered; pass --yes to agree");
  return answer == "yes";
}

}  // namespace toolgate::cli

#include "cli/standing.h"

#include <algorithm>

#include "agents/rules/carried.h"
#include "agents/wiring/wiring_report.h"
#include "base/text.h"
#include "cli/output.h"
#include "gate/confine/script_door.h"
#include "state/prompts/board_files.h"

namespace toolgate::cli {
namespace {

bool is_wired(const agents::ClientWiring& wiring) {
  return wiring.hook == agents::HookState::installed ||
         std::ranges::any_of(wiring.servers, &agents::ConfiguredServer::is_gated);
}

bool is_projects(const state::PolicySource& source) {
  return source.location().kind == LayerKind::project && source.is_there();
}

std::string where_to_look(Detail detail) {
  return detail == Detail::follows ? "See below." : "`toolgate doctor` says why, and what to do.";
}

std::vector<std::string> gaps_of(const state::LivePolicy& policy, gate::Planner& planner,
                                 const std::vector<agents::ClientWiring>& clients, Detail detail) {
  std::vector<std::string> gaps;
  const bool has_own_policy = std::ranges::any_of(policy.sources(), is_projects);
  if (policy.workspace().project.root.empty()) {
    gaps.emplace_back("Commands get no sandbox in this folder. Start your agent in a project.");
  } else if (!has_own_policy) {
    gaps.emplace_back("It has no policy of its own. `toolgate init` writes one.");
  }
  if (!planner.can_hold_commands(*policy.loaded()))
    gaps.push_back("Commands are checked here, but get no sandbox. " + where_to_look(detail));
  for (const agents::ClientWiring& wiring : clients) {
    if (wiring.bypasses.empty()) continue;
    gaps.push_back(format("Some calls of {} get past the gate. {}", wiring.client->name,
                          where_to_look(detail)));
  }
  return gaps;
}

}  // namespace

Standing standing_of(const state::LivePolicy& policy, gate::Planner& planner,
                     const std::vector<agents::ClientWiring>& clients, Detail detail) {
  const state::Workspace& workspace = policy.workspace();
  const std::string what = workspace.project.root.empty() ? "This folder" : "This project";
  if (const std::string& damage = workspace.store.damage(); !damage.empty())
    return {"Every call is refused as things are.", {damage}};
  std::vector<std::string_view> wired;
  for (const agents::ClientWiring& wiring : clients) {
    if (is_wired(wiring)) wired.push_back(wiring.client->name);
  }
  if (wired.empty()) {
    const auto is_broken = [](const auto& each) { return each.hook == agents::HookState::broken; };
    const std::string advice =
        std::ranges::any_of(clients, is_broken) ? "Its hook is broken. " + where_to_look(detail)
        : clients.empty() ? "No agent is installed. Run `toolgate init` once one is, or put one "
                            "command in the sandbox with `toolgate run -- COMMAND`."
                          : "Run `toolgate init`. It shows what it would change, and asks first.";
    return {what + " is not protected, since no agent is behind the gate.", {advice}};
  }
  std::vector<std::string> gaps = gaps_of(policy, planner, clients, detail);
  const bool is_whole = gaps.empty();
  // An edit that is not in force takes nothing away.
  for (const state::PolicySource& source : policy.sources()) {
    if (is_projects(source) && !source.notice().empty()) gaps.push_back(source.notice());
  }
  return {format("{} is {}protected. Behind the gate: {}.", what, is_whole ? "" : "only partly ",
                 join(wired, ", ")),
          std::move(gaps), is_whole};
}

void print_standing(const Standing& standing) {
  print(coloured(standing.verdict, standing.is_protected ? Colour::green : Colour::yellow));
  for (const std::string& reason : standing.reasons) print("  " + visible_lines(reason));
}

Result<int> status_command() {
  if (gate::has_outer_gate()) {
    print("This shell is in toolgate's sandbox. `toolgate tools` lists what it may call.");
    return 0;
  }
  const auto policy =
      state::LivePolicy::load({.carried = agents::carried_locations}, state::IfDamaged::go_on);
  TOOLGATE_CHECK(policy);
  const state::Workspace& workspace = (*policy)->workspace();
  gate::Planner planner(workspace);
  print_standing(
      standing_of(**policy, planner, agents::inspect_wiring(workspace), Detail::is_elsewhere));

  const state::Project& project = workspace.project;
  const state::BoardFolder board(workspace.folders.state);
  std::size_t waiting = 0;
  std::size_t refused = 0;
  for (const state::BoardFile& file : board.open_prompts()) {
    if (board.read(file, {project.root.empty() ? project.working_folder : project.root}))
      ++(board.is_awaited(file) ? waiting : refused);
  }
  print(waiting == 0 ? "Nothing waits for an answer."
                     : format("Waiting for your answer in `toolgate approve`: {}.",
                              count_of(waiting, "call")));
  if (refused > 0) {
    print(format("`toolgate approve` can still allow a retry of {} that nobody answered.",
                 count_of(refused, "call")));
  }
  print(
      "`toolgate log` lists what was done, `toolgate undo` takes it back, and `toolgate --help` "
      "has the rest.");
  return 0;
}

}  // namespace toolgate::cli

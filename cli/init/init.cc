#include "cli/init/init.h"

#include <algorithm>

#include "agents/wiring/wiring_journal.h"
#include "agents/wiring/wiring_plan.h"
#include "base/os/files.h"
#include "base/text.h"
#include "cli/init/init_consent.h"
#include "cli/init/init_dialog.h"
#include "cli/init/init_login.h"
#include "cli/init/init_trial.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "state/workspace/live_policy.h"

namespace toolgate::cli {
namespace {

class InitRun {
 public:
  InitRun(const state::LivePolicy& policy, const InitOptions& options, agents::McpClients clients)
      : policy_(policy),
        workspace_(policy.workspace()),
        sources_(policy.sources()),
        options_(options),
        request_{std::move(clients), agents::GateProgram::find(workspace_), options.host,
                 options.shared, options.trust || !options.yes},
        plan_(agents::plan_wiring(request_, sources_, workspace_)) {
    if (auto consent = consent_to_weaker_tier(policy))
      plan_.policies.push_back(std::move(*consent));
  }

  Result<int> run() {
    TOOLGATE_CHECK(agents::WiringJournal::look(workspace_));
    std::vector<const state::PolicySource*> trusted;
    bool has_shown_policy = false;
    for (const state::PolicySource& source : sources_) {
      if (!source.awaits_trust() || !source.disk_text()) continue;
      has_shown_policy = true;
      const auto trusts = ask_for_trust(source);
      TOOLGATE_CHECK(trusts);
      if (*trusts) trusted.push_back(&source);
    }
    const bool has_changes = show_plan();
    if (!has_changes && !has_shown_policy && plan_.unwired.empty())
      print("There is nothing to change.");
    if (options_.dry_run) return finish();
    if (has_changes) {
      const auto agrees = user_agrees(options_, "Make these changes?");
      TOOLGATE_CHECK(agrees);
      if (!*agrees) return 1;
    }
    TOOLGATE_CHECK(apply(trusted));
    if (!has_made_change_ || !plan_.unwired.empty() || !failed_.empty()) return finish();
    if (request_.clients.empty()) {
      print("\nThe policy is in force, but no agent is behind the gate yet.");
      return finish();
    }
    print(
        "\nDone. Restart any agent that is running.\n"
        "What an agent cannot ask you itself comes to your desktop, your editor or `toolgate "
        "approve`.\n"
        "`toolgate doctor` checks the wiring, and `toolgate init --undo` takes it back.");
    return finish();
  }

 private:
  Result<bool> ask_for_trust(const state::PolicySource& source) const {
    if (!source.problem().empty()) return fail("{}", source.problem());
    const std::string name = visible(source.location().name);
    print(format("{} is not trusted yet. Trusting it puts its rules, servers and hooks in force:",
                 name));
    print_diff(source.trusted_text().value_or(""), source.disk_text().value_or(""));
    print("");
    if (options_.dry_run) return false;
    if (options_.trust) return true;
    if (options_.yes) {
      print(format(
          "{} stays untrusted, so it can only tighten. --trust or `toolgate trust` changes that.\n",
          name));
      return false;
    }
    return user_agrees(options_, format("Trust {}?", name));
  }

  std::vector<agents::WiringChange> client_changes() const {
    std::vector<agents::WiringChange> changes =
        mapped(plan_.servers, &agents::PlannedServer::change);
    changes.insert(changes.end(), plan_.agents.begin(), plan_.agents.end());
    return changes;
  }

  bool show_plan() const {
    if (plan_.starter) {
      print_changes({*plan_.starter}, workspace_);
      print_diff(plan_.earlier_starter.value_or(""), plan_.starter->content.value_or(""));
    }
    for (const std::vector<agents::WiringChange>& file : changes_by_file(plan_.policies)) {
      print_changes(file, workspace_);
      if (const auto& text = file.front().content) print_diff("", *text);
    }
    print_changes(plan_.helpers, workspace_);
    const std::vector<agents::WiringChange> changes = client_changes();
    print_changes(changes, workspace_);
    const bool has_changes =
        !changes.empty() || plan_.starter || !plan_.policies.empty() || !plan_.helpers.empty();
    if (has_changes)
      print_section("The gate carries these rules of your agents over:", plan_.carried);
    std::vector<std::string> notes = plan_.notes;
    if (request_.clients.empty()) notes.push_back(agents::no_client_advice(workspace_));
    std::vector<std::string> from_project;
    for (const agents::PlannedServer& server : plan_.servers) {
      if (server.before.scope == agents::ConfigScope::project)
        from_project.push_back(format("\"{}\"", server.before.name));
    }
    if (from_project.size() < plan_.servers.size())
      notes.emplace_back(
          "each server of yours is first started, with and without the gate, to compare");
    if (!from_project.empty())
      notes.push_back("the project's own servers are tried in the sandbox only: " +
                      join(from_project, ", "));
    if (const std::string why = why_commands_lack_sandbox(policy_); has_changes && !why.empty())
      notes.push_back(why);
    print_section("Notes", notes);
    return has_changes;
  }

  Result<> write_starter(agents::WiringJournal& journal,
                         const agents::WiringChange& starter) const {
    const auto now = read_file(starter.file, max_policy_bytes);
    TOOLGATE_CHECK(now);
    if (*now != plan_.earlier_starter)
      return fail("{} was written meanwhile; run init again", policy_file_name);
    TOOLGATE_CHECK(journal.make({starter}));
    return journal.trust(std::string(policy_file_name), starter.content.value_or(""),
                         plan_.earlier_starter);
  }

  Result<> apply(const std::vector<const state::PolicySource*>& trusted) {
    auto journal = agents::WiringJournal::open(workspace_);
    TOOLGATE_CHECK(journal);
    std::set<std::string> names;
    for (const agents::McpClient* client : request_.clients) names.emplace(client->name);
    TOOLGATE_CHECK(journal->note_clients(names));
    // The policies come first, since the servers are tried under them.
    for (const state::PolicySource* source : trusted) {
      TOOLGATE_CHECK(journal->trust(source->location().name, source->disk_text().value_or(""),
                                    source->trusted_text()));
    }
    if (plan_.starter) TOOLGATE_CHECK(write_starter(*journal, *plan_.starter));
    for (const auto* changes : {&plan_.policies, &plan_.helpers}) {
      for (const std::vector<agents::WiringChange>& file : changes_by_file(*changes))
        TOOLGATE_CHECK(journal->make(file));
    }
    has_made_change_ =
        !trusted.empty() || plan_.starter || !plan_.policies.empty() || !plan_.helpers.empty();
    TOOLGATE_CHECK(try_servers());
    agents::plan_agents(request_, sources_, workspace_, plan_);
    // Host mode must not go in without the gate's entry, which comes before it.
    for (const std::vector<agents::WiringChange>& file : changes_by_file(client_changes())) {
      if (failed_.contains(file.front().client)) continue;
      const auto made = journal->make(file);
      has_made_change_ = has_made_change_ || made.has_value();
      if (made) continue;
      failed_.insert(file.front().client);
      plan_.problems.push_back(
          format("{} is not wired: {}", file.front().client, made.error().message));
    }
    return {};
  }

  Result<> try_servers() {
    std::vector<agents::PlannedServer> fit;
    for (agents::PlannedServer& server : plan_.servers) {
      const agents::McpClient& client = *server.before.client;
      state::WorkspaceOptions options = workspace_.options;
      options.agent = client.agent() ? client.name : "";
      const auto policy = state::LivePolicy::load(options);
      TOOLGATE_CHECK(policy);
      const auto try_it = [&] {
        const Progress progress(format("starting the server \"{}\" to try it", server.before.name));
        return try_wrapping(server.before, server.wrapped, *(*policy)->loaded(), workspace_);
      };
      TrialOutcome outcome = try_it();
      if (outcome.lacks_login) {
        outcome = offer_login(server.wrapped, options_, workspace_);
        if (!outcome.lacks_login) outcome = try_it();
        if (outcome.remark.empty()) outcome.remark = "it refuses the login that it gave";
      }
      if (&server == &plan_.servers.front()) print("");
      print(visible_lines(format("{}: \"{}\" is {}: {}", client.name, visible(server.before.name),
                                 outcome.is_fit ? "wrapped" : "left unwrapped", outcome.remark)));
      if (outcome.is_fit) fit.push_back(std::move(server));
    }
    std::erase_if(
        fit, [&](const agents::PlannedServer& server) { return !is_unchanged(server.before); });
    plan_.servers = std::move(fit);
    return {};
  }

  // Trials take a while, and agents write their files at any time.
  bool is_unchanged(const agents::ConfiguredServer& server) {
    const agents::SettingsFile settings = agents::settings_or_none(server.file);
    const Json entry = settings.at(server.key);
    if (entry.is_object() && canonical_json(entry) == canonical_json(Json::trusted(server.entry)))
      return true;
    plan_.problems.push_back(
        format("{}: \"{}\" was changed meanwhile; run init again", server.file, server.name));
    return false;
  }

  int finish() const {
    for (const std::string& problem : plan_.problems) warn(problem + "\nThat file is left alone.");
    for (const std::string& client : plan_.unwired)
      warn(format("{} is not wired: see to that, and run init again", client));
    return plan_.problems.empty() ? 0 : 1;
  }

  const state::LivePolicy& policy_;
  const state::Workspace& workspace_;
  const std::vector<state::PolicySource>& sources_;
  const InitOptions& options_;
  agents::WiringRequest request_;
  agents::WiringPlan plan_;
  std::set<std::string> failed_;  // The clients for which a change could not be made.
  bool has_made_change_ = false;
};

}  // namespace

Result<int> init_command(const CommonOptions& common, const InitOptions& options) {
  if (options.undo) {
    const auto workspace = state::open_workspace(common.workspace, state::IfDamaged::go_on);
    TOOLGATE_CHECK(workspace);
    return undo_init(*workspace, options);
  }
  auto clients = named_clients(options);
  TOOLGATE_CHECK(clients);
  const auto policy = state::LivePolicy::load(common.workspace);
  TOOLGATE_CHECK(policy);
  if (const std::string& root = (*policy)->workspace().project.root;
      state::is_everyones_folder(root))
    return fail("the project would be {}, where every user may write; pass --project DIR", root);
  if (clients->empty()) clients = agents::installed_clients((*policy)->workspace());
  if (options.host &&
      std::ranges::none_of(*clients, [](auto* one) { return one->agent().has_value(); }))
    return fail("--host needs an agent: one of {}", join(agent_names.words, ", "));
  if (options.host) TOOLGATE_CHECK(try_host_mode(**policy, options.dry_run));
  return InitRun(**policy, options, std::move(*clients)).run();
}

}  // namespace toolgate::cli

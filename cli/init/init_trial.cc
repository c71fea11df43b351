#include "cli/init/init_trial.h"

#include <algorithm>

#include "agents/wiring/server_wrapping.h"
#include "base/os/files.h"
#include "base/secrets.h"
#include "base/text.h"
#include "cli/init/init_consent.h"
#include "gate/call/catalog.h"
#include "gate/confine/planner.h"
#include "gate/servers/server_process.h"
#include "mcp/listing.h"

namespace toolgate::cli {
namespace {

// A little over the gate's own `start_timeout`, whose message says more.
constexpr Duration trial_limit = std::chrono::seconds(70);

struct TrialListing {
  std::vector<std::string> tools;
  std::string problem;
  std::string status;  // What the gate has to say, which it lists as a tool.
  std::string output;  // The end of its standard error.
};

class SilentClient final : public rpc::Peer::Handler {
  Task<rpc::Reply> on_request(const rpc::Request& request) override {
    if (request.method == "ping") return ready<rpc::Reply>("{}");
    return ready<rpc::Reply>(rpc::rpc_error(rpc::ErrorCode::method_not_found, "not supported"));
  }
  void on_notification(std::string_view /*method*/, Json /*params*/) override {}
};

Command command_as_client(const agents::ConfiguredServer& server,
                          const state::Workspace& workspace) {
  const auto expand = [&](std::string_view text) {
    return agents::expand_as_client(server, text, workspace);
  };
  Command command{.environment = own_environment(),
                  .cwd = join_path(workspace.project.working_folder, expand(server.cwd))};
  for (const std::string& word : server.command) command.words.push_back(expand(word));
  for (const auto& [name, value] : server.env) command.environment[name] = expand(value);
  return command;
}

Task<> ask_for_tools(mcp::Client& client, TrialListing& listing) {
  const Result<mcp::Hello> hello = co_await client.open();
  if (!hello) listing.problem = hello.error().message;
  if (!hello || !hello->has("tools")) co_return;
  const auto items = co_await mcp::fetch_list(client, mcp::ListKind::tools);
  if (!items) listing.problem = items.error().message;
  if (!items) co_return;
  for (const mcp::ListItem& item : *items) {
    if (item.key == gate::status_tool_name) {
      const std::string text = Json::trusted(item.json)["description"].text();
      listing.status = text.substr(text.find('\n') + 1);  // Its first line is for a model.
    } else {
      listing.tools.push_back(item.key);
    }
  }
}

Task<TrialListing> list_for_trial(Command command) {
  TrialListing listing;
  Secrets secrets;
  secrets.learn_from(command.environment);
  sandbox::Launch launch{.command = std::move(command)};
  auto child = sandbox::spawn(std::move(launch));
  if (!child) {
    listing.problem = child.error().message;
    co_return listing;
  }
  gate::ServerProcess process("", std::move(*child), secrets);
  SilentClient silent;
  const mcp::Hello own;
  mcp::Client client(process.transport(), silent, "the server", own);
  const auto ended = co_await within(
      trial_limit, unless(process.supervise(client.peer().run()), ask_for_tools(client, listing)));
  if (!ended) listing.problem = format("it gave no answer within {}", describe(trial_limit));
  if (ended && *ended) listing.problem = "it " + **ended;
  co_await process.stop();
  listing.output = process.last_output();
  co_return listing;
}

TrialOutcome compare_listings(const agents::ConfiguredServer& before,
                              const agents::ConfiguredServer& wrapped, const Policy& policy,
                              const state::Workspace& workspace) {
  const auto list = [&](const agents::ConfiguredServer& server) {
    return run_to_end(list_for_trial(command_as_client(server, workspace)));
  };
  const auto why = [](const TrialListing& listing) {
    if (!listing.status.empty()) return "\n    " + replace_all(listing.status, "\n", "\n    ");
    return (listing.problem.empty() ? "" : ": " + listing.problem) + listing.output;
  };
  // A remote one cannot be asked as its client would ask, with whatever login that holds.
  const bool is_remote = !before.url.empty();
  if (before.scope == agents::ConfigScope::project && !is_remote) {
    const ServerSettings* declared = policy.settings().server(before.name);
    if (std::ranges::count(wrapped.command, "--no-sandbox") > 0 ||
        (declared != nullptr && !declared->sandboxed))
      return {true, "not tried, since no sandbox would hold it"};
    // Failing here must not earn it a place outside.
    const TrialListing gated = list(wrapped);
    if (gated.tools.empty()) return {true, "it lists no tools in the sandbox" + why(gated)};
    return {true, count_of(gated.tools.size(), "tool")};
  }
  if (is_remote && before.entry.contains("${input:"))
    return {true, format("not tried, since {} asks you for a part of it", before.client->name)};
  const TrialListing direct = is_remote ? TrialListing() : list(before);
  if (!direct.problem.empty())
    return {true,
            "not compared, since it does not start here without the gate either" + why(direct)};
  const TrialListing gated = list(wrapped);
  if (is_remote && gated.status.contains("`toolgate login ")) return {.lacks_login = true};
  const std::set<std::string> kept(gated.tools.begin(), gated.tools.end());
  std::vector<std::string> lost;
  for (const std::string& tool : direct.tools) {
    if (!kept.contains(tool) &&
        policy.judge_tool(Identity(Source::mcp, before.name, tool)).verdict != Verdict::deny) {
      lost.push_back(tool);
    }
  }
  // One that offers only resources or prompts has no tool to lose.
  const bool is_down =
      kept.empty() && gated.status.contains(format("server \"{}\"", visible(before.name)));
  if (is_remote && (is_down || !gated.problem.empty()))
    return {false, "it cannot be tried, since it does not answer; run init again" + why(gated)};
  if (lost.empty() && (is_down || !gated.problem.empty()))
    return {false, "it does not start behind the gate" + why(gated)};
  if (lost.empty()) return {true, count_of(kept.size(), "tool")};
  return {false, format("behind the gate it lists {} of its {} tools (lost: {}){}",
                        direct.tools.size() - lost.size(), direct.tools.size(),
                        cut(join(lost, ", "), 200), why(gated))};
}

}  // namespace

Result<> try_host_mode(const state::LivePolicy& here, bool is_dry_run) {
  // It holds in every project, where only the user's own policy does.
  state::WorkspaceOptions options = here.workspace().options;
  options.project.clear();
  options.folder = here.workspace().folders.home;
  const auto elsewhere = state::LivePolicy::load(std::move(options));
  TOOLGATE_CHECK(elsewhere);
  for (const state::LivePolicy* live :
       {&here, static_cast<const state::LivePolicy*>(elsewhere->get())}) {
    gate::Planner planner(live->workspace());
    auto tier = planner.tier_request(*live->loaded());
    TOOLGATE_CHECK(tier);
    if (consent_to_weaker_tier(*live)) {
      for (const sandbox::Guarantee& loss : sandbox::losses_of(planner.machine(), {}))
        tier->allow_degraded.insert(loss.capability);
    }
    Result<> works = [&]() -> Result<> {
      TOOLGATE_CHECK(sandbox::choose_enforcement(planner.machine(), *tier));
      return is_dry_run ? Result<>() : planner.verify_once({*tier, planner.machine()});
    }();
    if (works) continue;
    return fail(
        "--host would leave the agent with no tools, since the gate's own cannot start here: {}\n"
        "Nothing was changed. Run init without --host, or accept a weaker sandbox in {} first.",
        works.error().message, join_path(live->workspace().folders.config, "policy.toml"));
  }
  return {};
}

TrialOutcome try_wrapping(const agents::ConfiguredServer& before,
                          const agents::ConfiguredServer& wrapped, const Policy& policy,
                          const state::Workspace& workspace) {
  TrialOutcome outcome = compare_listings(before, wrapped, policy, workspace);
  outcome.remark = replace_all(outcome.remark, before.name, visible(before.name));
  // What a server prints may hold any of its variables.
  for (const auto& [name, value] : wrapped.env) {
    const std::string expanded = agents::expand_as_client(wrapped, value, workspace);
    if (expanded.size() >= shortest_secret)
      outcome.remark = replace_all(outcome.remark, expanded, "$" + name);
  }
  outcome.remark = agents::without_secrets(wrapped, outcome.remark);
  return outcome;
}

}  // namespace toolgate::cli

// toolgate explain: the policy in force, and how much of it the kernel holds.
#include <algorithm>

#include "base/os/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/output.h"
#include "cli/sandbox_report.h"
#include "gate/broker_credentials.h"
#include "gate/egress/network_state.h"
#include "gate/egress/registries.h"

namespace toolgate::cli {
namespace {

constexpr std::string_view only_checked[] = {
    "`tools` rules and `[[rule]]` conditions",
    "a server whose tools are mapped may read what asks, and write where only the built-in default "
    "asks",
    "an agent's own tools: its hook puts each call before the gate, but no sandbox holds them"};

constexpr std::string_view unsupervised[] = {
    "`delete` rules: the kernel lets whoever may write in a folder remove from it",
    "`exec` rules: they see a command's words, and not what the program then runs",
    "asks: a server may use a path that asks, where the gate asks on each call",
    "a closed path that does not exist yet, which a sandbox can create in an open folder"};

std::string rule_json(const ListedRule& rule) {
  JsonObject object;
  object.string("section", section_of(rule.kind)).string("verdict", name_of(rule.verdict));
  object.raw("pattern",
             rule.is_default() ? "null" : json_quote((rule.negated ? "!" : "") + rule.pattern));
  object.string("origin", rule.origin.text()).boolean("trusted", rule.trusted);
  if (!rule.when.empty()) object.string("when", rule.when);
  if (!rule.server.empty()) object.string("server", rule.server);
  return object.take();
}

// What the policy does with a path, a command or a host that no rule names.
void print_in_short(const Policy& policy, gate::Planner& planner) {
  const Hold hold = planner.hold(policy);
  const auto verdict_on = [&](std::string_view tool, JsonKey key, const std::string& value) {
    static constexpr Names<Verdict, 3> words{"is allowed", "asks first", "is denied"};
    const std::string arguments = JsonObject().string(key, value).take();
    const Identity identity(Source::builtin, "", std::string(tool));
    return words[policy.decide_from({.hold = hold}, identity, Json::trusted(arguments)).verdict];
  };
  const Places& places = policy.places();
  const std::string inside = join_path(places.working_folder, "any-file");
  print("Unless a rule below says otherwise:");
  print(format("  Reading a file here {}, writing one {}, and deleting one {}.",
               verdict_on("read", "path", inside), verdict_on("write", "path", inside),
               verdict_on("delete", "path", inside)));
  print(format("  Reading elsewhere {}, running a command {}, and reaching a host {}.",
               verdict_on("read", "path", "/srv/any-file"),
               verdict_on("bash", "command", "any-program"),
               verdict_on("fetch", "url", "https://any.invalid/")));
}

// The patterns of one line share a row.
void print_rules(const std::vector<ListedRule>& rules) {
  std::vector<std::vector<std::string>> rows;
  for (const ListedRule& rule : rules) {
    if (rule.origin.is_built_in()) continue;
    std::string what = rule.is_default() ? "(default)" : (rule.negated ? "!" : "") + rule.pattern;
    if (!rule.when.empty()) what += " when " + rule.when;
    if (!rule.server.empty()) what += format(" (server {})", rule.server);
    std::vector row{std::string(name_of(rule.verdict)), std::string(section_of(rule.kind)),
                    rule.origin.text() + (rule.trusted ? "" : " (untrusted: it can only tighten)")};
    if (!rows.empty() && std::equal(row.begin(), row.end(), rows.back().begin())) {
      rows.back().back() += ", " + what;
    } else {
      rows.emplace_back(std::move(row)).push_back(std::move(what));
    }
  }
  print("\nRules");
  print_table(rows, "  ");
  print(
      format("  {} built-in rules close credentials, the gate's files and what runs later; --json "
             "lists them.",
             std::ranges::count_if(
                 rules, [](const ListedRule& rule) { return rule.origin.is_built_in(); })));
}

struct NetworkReport {
  std::vector<std::string> lines;
  std::string of_project;
  std::string of_agents;
  std::string install_net;
};

NetworkReport report_network(const Policy& policy, const sandbox::Enforcement& enforcement,
                             state::WorkspaceOptions options) {
  const gate::NetworkState state = gate::network_state(policy, enforcement);
  NetworkReport report{.lines = {state.text()}, .of_project = state.json()};
  JsonObject agents;
  for (const std::string& agent : policy.settings().agents) {
    options.agent = agent;
    const auto theirs = state::LivePolicy::load(options);
    if (!theirs) continue;
    const gate::NetworkState own = gate::network_state(*(*theirs)->loaded(), enforcement);
    report.lines.push_back(format("agent {}: {}", agent, own.text()));
    agents.raw(agent, JsonObject().raw("network", own.json()).take());
  }
  JsonObject installs;
  for (const ServerSettings& server : policy.settings().servers) {
    const std::vector<std::string> hosts =
        gate::install_hosts(server, enforcement.level, policy.places());
    if (!hosts.empty())
      report.lines.push_back(
          format("server {}, until its handshake ends: {}", server.name, join(hosts, ", ")));
    installs.raw(server.name, json_string_array(hosts));
  }
  for (const sandbox::ResolvedCredential& credential : gate::resolve_credentials(policy)) {
    report.lines.push_back(format(
        "{} leads to {}, with {} added{}",
        credential.url_env.empty() ? "its own URL" : credential.url_env, credential.host.text(),
        credential.header, credential.value ? "" : ", but " + credential.value.error().message));
  }
  const auto& published = policy.settings().sandbox.publish;
  if (!published)
    report.lines.emplace_back("You reach a command's server at localhost while it listens");
  for (const std::uint16_t port : published.value_or(std::set<std::uint16_t>()))
    report.lines.push_back(format("a command's port {} is published", port));
  report.lines.emplace_back("Data can still leave through an allowed host");
  report.of_agents = agents.take();
  report.install_net = installs.take();
  return report;
}

}  // namespace

Result<int> explain_command(const CommonOptions& common) {
  auto live = load_policy(common.workspace);
  TOOLGATE_CHECK(live);
  const Policy& policy = *(*live)->loaded();
  gate::Planner planner((*live)->workspace());
  const auto tier = planner.tier_request(policy);
  TOOLGATE_CHECK(tier);
  const Result<sandbox::Plan> plan = plan_to_show(planner, policy, nullptr);
  const sandbox::Enforcement enforcement =
      plan ? plan->enforcement : sandbox::assess(planner.machine(), *tier);
  const std::vector<std::string> windows = plan ? plan->windows : std::vector<std::string>();
  std::vector<std::string> checked(std::begin(only_checked), std::end(only_checked));
  if (!enforcement.is_supervised())
    checked.insert(checked.end(), std::begin(unsupervised), std::end(unsupervised));
  const std::vector<ListedRule>& rules = policy.rules();
  const NetworkReport network = report_network(policy, enforcement, common.workspace);

  if (!common.json) {
    print_in_short(policy, planner);
    if (!plan)
      print("\nNo command will start as things are: " + visible_lines(plan.error().message));
    print_rules(rules);
    print_section("Network", network.lines);
    print("\nThe sandbox: " + headline(enforcement));
    print_capabilities(enforcement);
    print_section("Only checked on calls", checked);
    print_section("Calls checked, not confined", unconfined_servers(policy));
    print_section(inexact_heading, windows);
    return 0;
  }
  std::vector<std::string> guarantees;
  for (const sandbox::Guarantee& each : enforcement.guarantees) {
    if (each.status == sandbox::Status::enforced)
      guarantees.emplace_back(capability_names[each.capability]);
  }
  std::vector<std::string> listed(rules.size());
  std::ranges::transform(rules, listed.begin(), rule_json);
  print(JsonObject()
            .string("level", level_names[enforcement.level])
            .string("tier", sandbox::tier_names[enforcement.tier])
            .raw("guarantees", json_string_array(guarantees))
            .raw("degraded", json_string_array(enforcement.degraded()))
            .raw("capabilities", capabilities_json(enforcement))
            .raw("only_checked", json_string_array(checked))
            .raw("unconfined", json_string_array(unconfined_servers(policy)))
            .raw("windows", json_string_array(windows))
            .raw("refusal", plan ? "null" : json_quote(plan.error().message))
            .raw("network", network.of_project)
            .raw("agents", network.of_agents)
            .raw("install_net", network.install_net)
            .raw("rules", json_array(listed))
            .take());
  return 0;
}

}  // namespace toolgate::cli

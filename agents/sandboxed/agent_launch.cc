#include "agents/sandboxed/agent_launch.h"

#include <algorithm>

#include "agents/adapter.h"
#include "base/async/event_loop.h"
#include "base/digest.h"
#include "base/os/files.h"
#include "base/text.h"
#include "gate/approval/terminal_channel.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::agents {
namespace {

std::string login_path(Agent agent, const std::string& folder, const state::Workspace& workspace) {
  const AgentPreset& preset = adapter_of(agent).preset;
  if (is_within(preset.login, preset.folder)) return join_path(folder, base_name(preset.login));
  const std::string data = environment_variable("XDG_DATA_HOME");
  return data.starts_with('/') ? join_path(data, relative_path(preset.login, ".local/share"))
                               : join_path(workspace.folders.home, preset.login);
}

void add_term(std::string& text, std::string_view label, const std::vector<std::string>& lines) {
  for (const std::string& line : lines)
    text += format("\n  {:<10} {}", std::exchange(label, ""), visible(line));
}

Result<> ask_for_agreement(std::string_view name, const PresetTerms& terms, bool has_changed) {
  const gate::Question question{
      .text = format("toolgate: {}{}\nAgree to this, for this project?",
                     has_changed ? "this has changed since you last agreed.\n" : "", terms.text),
      .choices = {"no", "yes"}};
  gate::TerminalChannel terminal;
  const std::optional<std::string> answer = run_to_end(terminal.ask(question));
  if (answer == "yes") return {};
  return fail(
      "{0}{1} was not started, since its preset is not agreed to. Agree on a terminal, or pass "
      "--yes for one run. `toolgate run -- env {1}` runs it with no preset.",
      answer ? "" : terms.text + '\n', name);
}

}  // namespace

std::optional<Agent> agent_run_by(const std::vector<std::string>& words) {
  return agent_names.find(base_name(words.front()));
}

Result<AgentLaunch> AgentLaunch::read(Agent agent, const state::Workspace& workspace,
                                      const sandbox::PathRules& rules,
                                      sandbox::PlanRequest& request) {
  const std::string_view name = agent_names[agent];
  if (request.tier.level == Level::lockdown) {
    return fail(
        "the level lockdown has no network, so it refuses the preset by which {} would reach its "
        "model; choose the level standard",
        name);
  }
  const auto enforcement = sandbox::choose_enforcement(request.machine, request.tier);
  TOOLGATE_CHECK(enforcement);
  if (!enforcement->has_broker() &&
      (*enforcement)[Capability::net_off].status != sandbox::Status::degraded) {
    return fail(
        "the {} tier has no broker here, so {} can only reach its model over the host's whole "
        "network; "
        "add net.off to --allow-degraded to accept that",
        sandbox::tier_names[enforcement->tier], name);
  }
  const auto program =
      find_program({request.command.words, request.outer_environment, request.command.cwd});
  if (!program) return fail("cannot run \"{}\": it is not on the PATH", name);

  auto settings = LentSettings::read(agent, rules, workspace);
  TOOLGATE_CHECK(settings);
  AgentLaunch launch(agent, workspace, std::move(*settings));
  launch.program_ = *program;
  // Without mounts the settings are copies, which must not take the place of another run's mounts.
  launch.private_home_ = gate::private_home_of(
      workspace, format("\n{}{}", name, enforcement->tier == sandbox::Tier::full ? "" : " copied"));
  launch.find_login(rules);

  const auto files = launch.settings_.parsed();
  TOOLGATE_CHECK(files);
  const std::string login = text_or_empty(launch.login_, max_login_bytes);
  ModelFinder finder{*files, Json::parse(login).value_or(Json()), request.outer_environment};
  TOOLGATE_CHECK(adapter_of(agent).preset.find_model(finder));
  launch.model_ = std::move(finder.found);
  auto servers = relayed_servers(agent, workspace);
  TOOLGATE_CHECK(servers);
  launch.servers_ = std::move(*servers);
  launch.add_to(request);
  return launch;
}

// The preset lifts the built-in rule on this one file, and none that a policy has.
void AgentLaunch::find_login(const sandbox::PathRules& rules) {
  const std::string spelled = login_path(agent_, settings_.folder(), *workspace_);
  const auto resolved = real_path(spelled);
  if (!resolved) return;
  std::string rule = written_rule_against(rules, *resolved);
  if (rule.empty()) rule = written_rule_against(rules, spelled);
  if (rule.empty()) login_ = *resolved;
  login_remark_ = rule.empty() ? format("a copy of {}; renewed tokens are written back", login_)
                               : format("not {}, which {} closes", spelled, rule);
}

void AgentLaunch::add_to(sandbox::PlanRequest& request) {
  const AgentPreset& preset = adapter_of(agent_).preset;
  Command& command = request.command;
  command.words.insert(command.words.begin() + 1, preset.first_words.begin(),
                       preset.first_words.end());
  command.environment = model_.variables;
  command.environment.insert(preset.set_variables.begin(), preset.set_variables.end());
  for (const auto& variable : request.outer_environment) {
    const auto matches = [&](std::string_view glob) { return glob_matches(glob, variable.first); };
    if (std::ranges::any_of(preset.variables, matches)) command.environment.insert(variable);
  }
  request.private_home = private_home_;
  request.gate_aliases = settings_.gates_named();
  if (auto on_path = find_program({{"toolgate"}, request.outer_environment, command.cwd}))
    request.gate_aliases.push_back(std::move(*on_path));
  for (const RelayedServer& server : servers_) {
    if (server.program.starts_with('/')) request.gate_aliases.push_back(server.program);
  }
  request.own_files.push_back(workspace_->folders.scripts());
  settings_.add_to(request);
  if (!login_.empty()) request.run_outside.push_back(login_);
}

PresetTerms AgentLaunch::terms() const {
  std::string text = format(
      "{} has the preset for {}. It opens this to the agent, and to every command that the agent "
      "runs:",
      visible(program_), agent_names[agent_]);
  add_term(text, "hosts", hosts());
  if (!login_remark_.empty()) add_term(text, "login", {login_remark_});
  const auto names = mapped(model_.variables, &Environment::value_type::first);
  if (!names.empty()) add_term(text, "variables", {join(names, " ")});
  add_term(
      text, "settings",
      {format("those in {}, with any secret in them; it cannot change yours", settings_.folder())});
  add_term(text, "", settings_.remarks());
  add_term(text, "state", {format("its own, in {}", private_home_)});
  add_term(text, "rules", {format("also any under [agents.{}]", workspace_->options.agent)});
  std::string written;
  if (!servers_.empty()) text += "\nAt its request, the gate runs these outside that sandbox:";
  for (const RelayedServer& server : servers_) {
    add_term(text, visible(server.name), {server.shown});
    written += server.written;
  }
  text += "\nAny sandbox of the agent's own is turned off, since it cannot nest.";
  return {text, sha256({text, written})};
}

Result<std::vector<std::string>> AgentLaunch::agree(bool has_yes) {
  const std::string_view name = agent_names[agent_];
  const PresetTerms now = terms();
  const std::string record =
      format("{}/presets/{}-{}", workspace_->folders.state, name,
             sha256({workspace_->project.root, "\n", workspace_->project.key}).substr(0, 16));
  const std::string earlier = text_or_empty(record, 4096);
  std::vector<std::string> warnings;
  if (earlier == now.digest) return warnings;
  if (!has_yes) {
    TOOLGATE_CHECK(ask_for_agreement(name, now, !earlier.empty()));
    TOOLGATE_CHECK(make_private_folders(parent_path(record)));
    TOOLGATE_CHECK(write_file(record, now.digest));
    return warnings;
  }
  for (RelayedServer& server : servers_) {
    if (server.is_users_own) continue;
    server.serve.refusal = format(
        "--yes does not cover the server \"{}\", since a file of the project declares it and it "
        "would start outside this sandbox; agree once on a terminal, or declare it in the policy",
        visible(server.name));
    warnings.push_back(server.serve.refusal);
  }
  return warnings;
}

Result<> AgentLaunch::complete(sandbox::Plan& plan) {
  return settings_.add_to(plan, private_home_);
}

Result<> AgentLaunch::furnish(const sandbox::Plan& plan) {
  TOOLGATE_CHECK(settings_.furnish(plan, private_home_));
  auto login = LentLogin::lend(login_, private_home_, adapter_of(agent_).preset.login);
  TOOLGATE_CHECK(login);
  lent_login_ = std::move(*login);
  return {};
}

}  // namespace toolgate::agents

// The options that several commands take.
#include "cli/options/declarations.h"

namespace toolgate::cli {

CLI::App& CommandLine::add(CLI::App& parent, const std::string& name, const std::string& summary,
                           const std::string& example, Output output,
                           std::function<Result<int>()> action) {
  CLI::App& command = *parent.add_subcommand(name, summary);
  examples_[&command] = example;
  state::WorkspaceOptions& workspace = common_.workspace;
  add_text(command, "--policy", "FILE", workspace.policy,
           "Use this file, trusted as it stands, instead of the project's");
  add_text(command, "--project", "DIR", workspace.project, "The project's root");
  offer(add_text(command, "--agent", "NAME", workspace.agent,
                 "Also apply the policy's [agents.NAME]"),
        agent_names.words);
  if (output == Output::report) command.add_flag("--json", common_.json, "Print JSON");
  command.preparse_callback([this, action = std::move(action)](std::size_t) { action_ = action; });
  return command;
}

CLI::Option* CommandLine::add_list(CLI::App& command, const std::string& flag,
                                   const std::string& kind, std::vector<std::string>& into,
                                   const std::string& help) {
  return command.add_option(flag, into, help + "; can be repeated")
      ->type_name(kind)
      ->allow_extra_args(false)
      ->check([](const std::string& value) { return value.empty() ? "the value is empty" : ""; });
}

void CommandLine::add_sandbox_options(CLI::App& command, Launches launches) {
  state::SandboxOptions& options = common_.workspace.sandbox;
  add_words(command, "--level", level_names, "In place of the policy's",
            [&](Level level) { options.level = level; });
  add_words(command, "--tier", sandbox::tier_names, "A lower one than the machine's",
            [&](sandbox::Tier tier) { options.tier = tier; });
  add_words(command, "--allow-degraded", capability_names, "Accept losing these",
            [&](Capability lost) { options.allow_degraded.insert(lost); });
  if (launches == Launches::yes)
    command.add_flag("--shadow-verify", options.shadow_verify, "Only log it if the sandbox leaks");
}

CLI::Option* CommandLine::add_store(CLI::App& command) {
  return add_text(command, "--store", "URL", common_.store,
                  "A team's PostgreSQL, in place of this machine's state");
}

CLI::Option* CommandLine::add_store_with_key(CLI::App& command) {
  CLI::Option* store = add_store(command);
  add_text(command, "--store-key", "FILE", common_.store_key,
           "The secret that its replicas share; by default this machine's gate.key")
      ->needs(store);
  return store;
}

void CommandLine::add_person(CLI::App& command) {
  Person& person = common_.workspace.person;
  add_text(command, "--user", "NAME", person.name, "Also apply [users.NAME]");
  add_list(command, "--group", "NAME", person.groups, "Also apply [groups.NAME]");
}

CLI::Option* CommandLine::add_call_words(CLI::App& command, CallOptions& call) {
  CLI::Option* identity =
      add_text(command, "IDENTITY", "", call.identity, "Such as mcp:SERVER:TOOL");
  add_text(command, "JSON", "", call.arguments, "A JSON object");
  return identity;
}

void CommandLine::add_agent_word(CLI::App& command) {
  const std::string known = join(agent_names.words, ", ");
  const auto store = [this, known](const std::string& word) {
    const auto agent = agent_names.find(word);
    if (!agent) throw CLI::ValidationError("AGENT", format("\"{}\" is none of {}", word, known));
    agent_ = *agent;
  };
  CLI::Option* option = command.add_option_function<std::string>("AGENT", store, known);
  offer(option->type_name("")->required(), agent_names.words);
}

}  // namespace toolgate::cli

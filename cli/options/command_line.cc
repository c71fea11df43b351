#include "cli/options/command_line.h"

#include <algorithm>

#include "base/text.h"
#include "cli/manual/help_text.h"
#include "cli/options/declarations.h"
#include "cli/output.h"
#include "cli/standing.h"

namespace toolgate::cli {

CommandLine::CommandLine(std::string_view chosen) {
  app_.set_version_flag("--version", "toolgate " TOOLGATE_VERSION, "Print the version");
  app_.set_help_flag("-h,--help", "Print this help");
  app_.require_subcommand(0, 1);
  struct Entry {
    std::string_view name;
    void (CommandLine::*add_it)();
    const char* group;
  };
  static constexpr const char* daily = "Every day";
  static constexpr const char* rules = "Work on the policy";
  static constexpr const char* machine = "Check this machine";
  static constexpr const char* servers = "Use MCP servers";
  static constexpr const char* started = "For agents and editors to start";
  static constexpr Entry commands[] = {
      {"init", &CommandLine::add_init, daily},       {"approve", &CommandLine::add_approve, daily},
      {"undo", &CommandLine::add_undo, daily},       {"report", &CommandLine::add_report, daily},
      {"log", &CommandLine::add_log, daily},         {"run", &CommandLine::add_run, daily},
      {"changes", &CommandLine::add_changes, daily}, {"check", &CommandLine::add_check, rules},
      {"trust", &CommandLine::add_trust, rules},     {"explain", &CommandLine::add_explain, rules},
      {"suggest", &CommandLine::add_suggest, rules}, {"replay", &CommandLine::add_replay, rules},
      {"lint", &CommandLine::add_lint, rules},       {"grants", &CommandLine::add_grants, rules},
      {"import", &CommandLine::add_import, rules},   {"export", &CommandLine::add_export, rules},
      {"doctor", &CommandLine::add_doctor, machine}, {"verify", &CommandLine::add_verify, machine},
      {"serve", &CommandLine::add_serve, servers},   {"tools", &CommandLine::add_tools, servers},
      {"call", &CommandLine::add_call, servers},     {"login", &CommandLine::add_login, servers},
      {"pins", &CommandLine::add_pins, servers},     {"hook", &CommandLine::add_hook, started},
      {"shell", &CommandLine::add_shell, started},   {"lsp", &CommandLine::add_lsp, started},
      {"acp", &CommandLine::add_acp, started},
  };
  // Setting all of them up takes a millisecond, which a launch should not pay.
  const bool is_known = std::ranges::count(commands, chosen, &Entry::name) > 0;
  for (const auto& [name, add_it, group] : commands) {
    if (is_known && name != chosen) continue;
    (this->*add_it)();
    app_.get_subcommand(std::string(name))->group(group);
  }
}

Result<int> CommandLine::run(std::vector<std::string> words) {
  if (words.empty()) return status_command();
  serve_.words.assign(words.begin() + 1, words.end());
  // All after `--` belongs to another program, and is never parsed.
  const auto dashes = std::ranges::find(words, "--");
  const bool has_dashes = dashes != words.end();
  if (has_dashes) program_.assign(dashes + 1, words.end());
  std::vector<std::string> reversed(std::make_reverse_iterator(dashes), words.rend());
  try {
    app_.parse(reversed);
  } catch (const CLI::CallForHelp&) {
    print(help_text(describe_chosen()));
    return 0;
  } catch (const CLI::Success& version) {
    return app_.exit(version);
  } catch (const CLI::ParseError& error) {
    const auto parsed = app_.get_subcommands();
    if (parsed.empty() && !words.front().starts_with('-'))
      return fail("there is no command \"{}\"; see `toolgate --help`", words.front());
    if (!has_dashes && !parsed.empty() && parsed.front()->get_name() == "run" && words.size() > 1 &&
        !words[1].starts_with('-'))
      return fail("put -- before the program, as in `toolgate run -- {}`", visible(words[1]));
    return fail("{}; see `toolgate {}--help`", error.what(),
                parsed.empty() ? "" : parsed.front()->get_name() + " ");
  }
  if (!action_) return fail("a command is missing; see `toolgate --help`");
  if (has_dashes && program_.empty()) return fail("a program must follow --");
  if (has_dashes && !take_program_.contains(app_.get_subcommands().front()))
    return fail("this command takes no program after --");
  return action_();
}

CommandHelp CommandLine::describe_chosen() const {
  const CLI::App* command = &app_;
  std::string path = app_.get_name();
  while (!command->get_subcommands().empty()) {
    command = command->get_subcommands().front();
    path += ' ' + command->get_name();
  }
  return describe(*command, path);
}

CommandHelp CommandLine::describe(const CLI::App& command, const std::string& path) const {
  CommandHelp help{.path = path,
                   .name = command.get_name(),
                   .group = command.get_group(),
                   .summary = command.get_description(),
                   .example = examples_.contains(&command) ? examples_.at(&command) : "",
                   .takes_program = take_program_.contains(&command)};
  for (const CLI::Option* option : command.get_options()) {
    const bool takes_value =
        !option->get_positional() && option->get_type_size() > 0 && option->get_expected_max() > 0;
    help.options.push_back(
        {.name = option->get_name(),
         .value = takes_value ? option->get_type_name() : "",
         .about = option->get_description(),
         .choices = choices_.contains(option) ? choices_.at(option) : std::vector<std::string>(),
         .is_required = option->get_required(),
         .repeats = option->get_expected_max() > 1});
  }
  for (const CLI::App* below : command.get_subcommands({}))
    help.commands.push_back(describe(*below, format("{} {}", path, below->get_name())));
  return help;
}

Result<int> run_command_line(std::vector<std::string> words) {
  CommandLine line(words.empty() ? "" : words.front());
  return line.run(std::move(words));
}

CommandHelp describe_command_line() {
  return CommandLine("").describe();
}

}  // namespace toolgate::cli

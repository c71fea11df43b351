// The commands that work on the policy.
#include "cli/history/replay.h"
#include "cli/options/declarations.h"
#include "cli/translate.h"

namespace toolgate::cli {

void CommandLine::add_check() {
  CLI::App& command = add(app_, "check", "Say whether a call would be allowed, and by which rule",
                          "toolgate check --read .env", Output::report,
                          [this] { return check_command(common_, check_); });
  add_call_words(command, check_.call);
  add_text(command, "--read", "PATH", check_.read, "Check reading a path");
  add_text(command, "--write", "PATH", check_.write, "Check writing a path");
  add_text(command, "--delete", "PATH", check_.remove, "Check deleting a path");
  add_text(command, "--net", "URL", check_.net, "Check fetching a URL, or reaching a host");
  add_text(command, "--exec", "LINE", check_.exec, "Check running a command line");
  add_person(command);
}

void CommandLine::add_trust() {
  CLI::App& command = add(app_, "trust", "Put the project's toolgate.toml in force as it is now",
                          "toolgate trust --dry-run", Output::report,
                          [this] { return trust_command(common_, trust_); });
  command.add_flag("--dry-run", trust_.dry_run, "Only show what is not trusted yet");
  command.add_flag("--revoke", trust_.revoke, "Forget the trusted copy")->excludes("--dry-run");
}

void CommandLine::add_explain() {
  add_sandbox_options(add(app_, "explain", "Show the rules in force, and what the kernel holds",
                          "toolgate explain --agent codex", Output::report,
                          [this] { return explain_command(common_); }),
                      Launches::no);
}

void CommandLine::add_suggest() {
  CLI::App& command =
      add(app_, "suggest", "Propose rules that would have saved the prompts that were approved",
          "toolgate suggest --apply", Output::report,
          [this] { return suggest_command(common_, suggest_); });
  command.add_flag("--apply", suggest_.apply, "Merge them into the policy file");
  command.add_flag("--merged", suggest_.merged, "Print the policy file with them merged in")
      ->excludes("--apply", "--json");
  add_store(command);
}

void CommandLine::add_replay() {
  CLI::App& command =
      add(app_, "replay", "Show the recorded calls that another policy would decide otherwise",
          "toolgate replay draft.toml", Output::report,
          [this] { return replay_command(common_, file_); });
  add_text(command, "FILE", "", file_, "It takes the place of the project's files")->required();
  add_store(command);
}

void CommandLine::add_lint() {
  add(app_, "lint", "Find dangerous and dead rules", "toolgate lint --strict", Output::report,
      [this] { return lint_command(common_, strict_); })
      .add_flag("--strict", strict_, "Exit 1 if / or home is opened");
}

void CommandLine::add_grants() {
  CLI::App& grants =
      add(app_, "grants", "List or revoke the answers that you gave for always", "toolgate grants",
          Output::report, [this] { return grants_command(common_); });
  CLI::App& revoke = add(grants, "revoke", "Take answers back", "toolgate grants revoke 3 4",
                         Output::report, [this] { return revoke_command(common_, revoke_); });
  revoke.add_option("ID", revoke_.ids, "As `toolgate grants` shows them")->type_name("");
  revoke.add_flag("--all", revoke_.all, "All of this project's");
  add_store(grants);
  add_store(revoke);
}

void CommandLine::add_import() {
  CLI::App& command = add(app_, "import", "Print an agent's own rules as a policy",
                          "toolgate import claude .claude/settings.json", Output::report,
                          [this] { return import_command(common_, agent_, file_); });
  add_agent_word(command);
  add_text(command, "FILE", "", file_, "Its settings, rules or policy file")->required();
}

void CommandLine::add_export() {
  CLI::App& command = add(app_, "export", "Print the policy as an agent's own settings",
                          "toolgate export codex --part rules", Output::report,
                          [this] { return export_command(common_, agent_, part_); });
  add_agent_word(command);
  add_text(command, "--part", "NAME", part_, "Print only this one of its files");
}

}  // namespace toolgate::cli

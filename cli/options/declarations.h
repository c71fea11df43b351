// Every command's options, as CLI11 parses them. That is slow to compile, so only this folder has
// it.
#pragma once

#include <functional>
#include <map>
#include <set>

#include <CLI/CLI.hpp>

#include "base/text.h"
#include "cli/approve.h"
#include "cli/commands.h"
#include "cli/history/suggest.h"
#include "cli/init/init.h"
#include "cli/manual/command_help.h"
#include "cli/undo/undo.h"

namespace toolgate::cli {

class CommandLine {
 public:
  // Only the chosen command is declared, or all if there is none of that name.
  explicit CommandLine(std::string_view chosen);

  Result<int> run(std::vector<std::string> words);
  CommandHelp describe() const { return describe(app_, app_.get_name()); }

 private:
  enum class Output : std::uint8_t { plain, report };
  enum class Launches : std::uint8_t { no, yes };

  CommandHelp describe(const CLI::App& command, const std::string& path) const;
  CommandHelp describe_chosen() const;

  CLI::App& add(CLI::App& parent, const std::string& name, const std::string& summary,
                const std::string& example, Output output, std::function<Result<int>()> action);

  // For the shells to complete.
  template <typename Words>
  void offer(const CLI::Option* option, const Words& words) {
    choices_[option].assign(words.begin(), words.end());
  }

  // An empty value is usually an unset shell variable, and must not pass for "not given".
  template <typename Text>
  static CLI::Option* add_text(CLI::App& command, const std::string& flag, const std::string& kind,
                               Text& into, const std::string& help) {
    const auto store = [&into, flag](const std::string& value) {
      if (value.empty()) throw CLI::ValidationError(flag, "the value is empty");
      into = value;
    };
    return command.add_option_function<std::string>(flag, store, help)->type_name(kind);
  }

  // `take` gets each word of a comma-separated list.
  template <typename Enum, std::size_t Count, typename Take>
  void add_words(CLI::App& command, const std::string& flag, const Names<Enum, Count>& names,
                 const std::string& help, Take take) {
    const std::string known = join(names.words, ", ");
    const auto read = [&names, flag, known, take](const std::vector<std::string>& words) {
      for (const std::string& word : words) {
        const auto value = names.find(ascii_lower(word));
        if (!value) throw CLI::ValidationError(flag, format("\"{}\" is none of {}", word, known));
        take(*value);
      }
    };
    CLI::Option* option = command.add_option_function<std::vector<std::string>>(
        flag, read, format("{}: {}", help, known));
    offer(option->type_name("NAME")->delimiter(',')->allow_extra_args(false), names.words);
  }

  static CLI::Option* add_list(CLI::App& command, const std::string& flag, const std::string& kind,
                               std::vector<std::string>& into, const std::string& help);
  static CLI::Option* add_call_words(CLI::App& command, CallOptions& call);
  void add_sandbox_options(CLI::App& command, Launches launches);
  CLI::Option* add_store(CLI::App& command);
  CLI::Option* add_store_with_key(CLI::App& command);
  void add_person(CLI::App& command);
  void add_agent_word(CLI::App& command);
  void add_server_options(CLI::App& command);
  void add_variable_options(CLI::App& command);
  void add_listen_options(CLI::App& command);

  void add_init();
  void add_approve();
  void add_undo();
  void add_report();
  void add_log();
  void add_run();
  void add_changes();
  void add_check();
  void add_trust();
  void add_explain();
  void add_suggest();
  void add_replay();
  void add_lint();
  void add_grants();
  void add_import();
  void add_export();
  void add_doctor();
  void add_verify();
  void add_serve();
  void add_tools();
  void add_call();
  void add_login();
  void add_pins();
  void add_hook();
  void add_shell();
  void add_lsp();
  void add_acp();

  CLI::App app_{"Hold AI agents and their tools to one policy", "toolgate"};
  std::function<Result<int>()> action_;
  std::vector<std::string> program_;
  std::set<const CLI::App*> take_program_;
  std::map<const CLI::App*, std::string> examples_;
  std::map<const CLI::Option*, std::vector<std::string>> choices_;
  CommonOptions common_;
  UndoOptions undo_;
  ReportOptions report_;
  ServeOptions serve_;
  CheckOptions check_;
  CallOptions call_;
  ApproveOptions approve_;
  TrustOptions trust_;
  RevokeOptions revoke_;
  LoginOptions login_;
  LogOptions log_;
  RunOptions run_;
  std::vector<std::string> pins_;
  std::string changes_action_;
  SuggestOptions suggest_;
  std::string file_;
  InitOptions init_;
  Agent agent_ = Agent::claude;
  std::string part_;
  std::string deadline_ = "50s";
  bool strict_ = false;
};

}  // namespace toolgate::cli

// The state of a line's analysis, shared by line_walker.cc (what runs in which folder) and
// command_reader.cc (what one command does).
#pragma once

#include <set>

#include "ruleset/shell/file_commands.h"

namespace toolgate::inline ruleset {

class LineAnalyser {
 public:
  LineAnalyser(const Places& places, const Filesystem& files)
      : places_(places), files_(files), globs_(files) {}

  Result<std::vector<LineAction>> analyse(std::string_view line, const LineStart& start);

 private:
  // Where the shell may stand, as `cd` spells it. "" is a folder that is not known, and the set is
  // empty where the shell is not expected to get.
  using Folders = std::set<std::string>;

  struct Outcome {
    Folders succeeded;
    Folders failed;

    Folders either() const;
    void add(const Outcome& other);
  };

  // Whether a command is the shell's own, so that a `cd` or an `exit` has its effect.
  enum class Runner : std::uint8_t { shell, program };

  // One that the line makes. "/" if its place is not known.
  struct NewLink {
    std::string spelled;
    std::string resolved;
    std::size_t first_action = 0;
  };

  static void merge(Folders& into, const Folders& more);

  bool spend(std::size_t work);
  void add(decltype(LineAction::what) what);
  void add(OperandReader& reader);
  void doubt(std::string reason) { add(Doubt{std::move(reason)}); }
  void enter_part(std::string_view source);

  void walk_script(std::string_view line, const std::string& folder, ShellKind shell);
  Outcome walk(const ShellNode& node, const Folders& from);
  Outcome walk_kind(const ShellNode& node, const Folders& from);
  Outcome walk_sequence(const ShellNode& node, const Folders& from);
  Outcome walk_branch(const ShellNode& node, const Folders& from);
  Folders walk_loop(const ShellNode& body, const Folders& from);
  Folders walk_each(const ShellNode& node, const Folders& from);
  Outcome walk_simple(const ShellNode& node, const Folders& from);
  void walk_redirection(const Redirection& redirection, const Folders& from);
  std::vector<ShellArgument> arguments_of(std::span<const ShellWord> words);

  Outcome run(ShellArguments words, const std::string& folder, Runner runner);
  Outcome run_named(ShellArguments words, const std::string& folder, Runner runner);
  Outcome run_wrapper(const Wrapper& wrapper, ShellArguments words, const std::string& folder,
                      Runner runner);
  void run_shell(ShellArguments words, const std::string& folder);
  void run_file_command(const FileCommand& command, ShellArguments words,
                        const std::string& folder);
  void run_unknown(ShellArguments words, const std::string& folder);
  bool run_builtin(ShellArguments words, const std::string& folder);
  void read_assigning_builtin(ShellArguments words);
  void read_evaluated_text(ShellArguments words, const std::string& folder);
  Outcome change_folder(ShellArguments words, const std::string& folder);
  void add_command(ProgramKind kind, ShellArguments words, const std::string& folder,
                   std::vector<ShellArgument> shortened = {});
  void set_variable(std::string_view name, bool is_exported);
  void note_links(ShellArguments words, const std::string& folder);
  void doubt_paths_through_links();

  const Places& places_;
  const Filesystem& files_;
  GlobExpander globs_;
  std::vector<LineAction> actions_;
  std::vector<NewLink> links_;
  std::string refusal_;
  std::size_t work_ = 0;
  std::size_t unrolled_bytes_ = 0;
  int depth_ = 0;

  std::string part_;
  KnownVariables loop_variables_;
  Folders latest_;  // Of the last command. What should not run at all is judged there.
  Folders jumps_;   // Of each `break` and `continue` so far.
  const ShellWord* input_text_ = nullptr;  // The here-document of the command in hand.
  bool has_input_ = false;
  bool has_deleted_ = false;
  bool expects_success_ = false;
};

}  // namespace toolgate::inline ruleset

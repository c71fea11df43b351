// The files and hosts that a redirection or a well-known command names.
#pragma once

#include "ruleset/shell/actions.h"
#include "ruleset/shell/programs.h"

namespace toolgate {

inline constexpr std::size_t max_operand_bytes = 4096;  // The kernel's limit on a path.

// A command that `find` runs.
struct FoundCommand {
  std::vector<ShellArgument> words;
  bool changes_folder = false;
};

class OperandReader {
 public:
  // `folder` is empty if it is not known.
  OperandReader(const Filesystem& files, const std::string& folder)
      : files_(files), folder_(folder) {}

  // Each takes words whose globs are expanded.
  void read_command(const FileCommand& command, ShellArguments words);
  void read_redirection(Redirection::Kind kind, const ShellArgument& operand);
  void read_unknown(ShellArguments words);
  void read_git(ShellArguments words);  // From its subcommand on.
  void use(EffectKind kind, const ShellArgument& path,
           FileUse::Contents contents = FileUse::Contents::none, std::string destination = "");

  std::vector<LineAction> actions;  // With no `part` yet.
  std::vector<FoundCommand> commands;
  bool only_reads = true;

 private:
  void doubt(std::string reason) { actions.emplace_back().what = Doubt{std::move(reason)}; }
  bool is_known(const ShellArgument& path) const;
  void use_all(EffectKind kind, ShellArguments paths,
               FileUse::Contents contents = FileUse::Contents::none);
  void read_option(const GivenOption& option);
  void read_search(std::string_view program, const GivenOptions& given);
  void read_script(std::string_view program, const GivenOptions& given);
  void read_transfer(EffectKind kind, const GivenOptions& given);
  void read_download(std::string_view program, const GivenOptions& given);
  void read_git_diff(ShellArguments words);
  void read_find(ShellArguments words);
  std::size_t read_find_command(ShellArguments words);

  const Filesystem& files_;
  const std::string& folder_;
  std::size_t searches_left_ = 256;  // Filters times folders.
};

}  // namespace toolgate

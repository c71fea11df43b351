// The files and hosts that a redirection or a well-known command names.
#pragma once

#include "ruleset/policy.h"
#include "ruleset/shell/actions.h"
#include "ruleset/shell/git_commands.h"
#include "ruleset/shell/programs.h"

namespace toolgate::inline ruleset {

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
  void read_git(ShellArguments words, const Places& places);
  void use(EffectKind kind, const ShellArgument& path,
           FileUse::Contents contents = FileUse::Contents::none, std::string destination = "");

  std::vector<LineAction> actions;  // With no `part` yet.
  std::vector<FoundCommand> commands;
  bool only_reads = true;

 private:
  void doubt(std::string reason) { actions.emplace_back().what = Doubt{std::move(reason)}; }
  bool is_known(const ShellArgument& path) const;
  FileKind kind_at(const ShellArgument& path) const;  // `missing` if the path is not known.
  void use_all(EffectKind kind, ShellArguments paths,
               FileUse::Contents contents = FileUse::Contents::none);
  void read_option(const GivenOption& option);
  void doubt_special_words(std::string_view program, ShellArguments words);
  void read_search(std::string_view program, const GivenOptions& given);
  void read_script(std::string_view program, const GivenOptions& given);
  void read_transfer(EffectKind kind, const GivenOptions& given);
  void read_find(ShellArguments words);
  std::size_t read_find_command(ShellArguments words);

  // In download_operands.cc.
  void read_download(std::string_view program, const GivenOptions& given);
  void read_download_option(OptionRole role, const ShellArgument& value);
  void read_url(const ShellArgument& url);

  // In git_operands.cc.
  void doubt_unless_all_may_run(std::string reason);
  void read_git_command(const std::string& name, ShellArguments words);
  void read_git_options(const GitCommand& command, const GivenOptions& given);
  void use_new_folder(const ShellArgument& path);
  void read_git_operands(GitOperands kind, const GivenOptions& given);
  void read_git_diff(const GivenOptions& given);
  void read_git_grep(const GivenOptions& given);
  void read_git_change(GitOperands kind, const GivenOptions& given);
  void read_git_config(const GivenOptions& given);
  void read_git_repository(EffectKind kind, ShellArgument place);
  void use_from_both_folders(EffectKind kind, const ShellArgument& path);
  std::string work_tree() const;

  const Filesystem& files_;
  const std::string& folder_;
  const GitPlaces* git_ = nullptr;   // If git runs in the project's own repository.
  std::size_t searches_left_ = 256;  // Filters times folders.
};

}  // namespace toolgate::inline ruleset

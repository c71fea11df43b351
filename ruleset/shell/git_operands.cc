// The files that git's options and operands name, though its subcommand seems only to look.
#include <algorithm>

#include "base/text.h"
#include "ruleset/path.h"
#include "ruleset/reader.h"
#include "ruleset/shell/file_commands.h"

namespace toolgate {
namespace {

// Those that are allowed for looking, and take the options of diff.
constexpr std::string_view git_viewers =
    "annotate blame diff diff-files diff-index diff-tree log range-diff reflog rev-list shortlog "
    "show whatchanged";

// git takes the start of a long option for it.
bool abbreviates_option(const ShellArgument& word, std::string_view option, std::size_t shortest) {
  const std::string_view name = word.lead().substr(0, word.lead().find('='));
  return name.size() >= shortest && option.starts_with(name);
}

bool might_be_any_option(const ShellArgument& word) {
  return word.is_computed() && word.may_be_option() && !word.lead().contains('=');
}

}  // namespace

void OperandReader::read_git(ShellArguments words) {
  if (words.empty()) return;
  const std::string& subcommand = words.front().text;
  const bool has_short_output = is_listed_in("archive format-patch", subcommand);
  if (!has_short_output && !is_listed_in(git_viewers, subcommand)) return;
  bool takes_options = true;
  for (std::size_t at = 1; at < words.size(); ++at) {
    const ShellArgument& word = words[at];
    // After an option, it may be that option's value.
    if (word.is("--") && (!words[at - 1].may_be_option() || words[at - 1].lead().contains('=')))
      takes_options = false;
    const bool is_short = has_short_output && word.lead().starts_with("-o");
    if (takes_options && (is_short || abbreviates_option(word, "--output-directory", 4))) {
      const std::size_t value = is_short ? 2 : word.lead().find('=') + 1;
      if (value != 0 && value < word.text.size()) {
        use(EffectKind::write, word.from(value));
      } else if (at + 1 < words.size()) {
        use(EffectKind::write, words[at + 1]);
      }
    }
    const bool may_be_compared =
        subcommand == "diff" && word.is_computed() && !word.lead().starts_with('-');
    if (may_be_compared || (takes_options && might_be_any_option(word))) {
      actions.emplace_back().what = Doubt{
          format("{} is computed, and might have git write or read any file", in_quotes(word.text)),
          true};
    }
  }
  if (subcommand == "diff") read_git_diff(words.subspan(1));
}

// It compares two files without --no-index too, if one of them is outside the work tree.
void OperandReader::read_git_diff(ShellArguments words) {
  std::vector<ShellArgument> operands;
  bool has_no_index = false;
  for (const ShellArgument& word : words) {
    has_no_index = has_no_index || abbreviates_option(word, "--no-index", 6);
    if (word.is_computed()) continue;
    if (word.is("-") || !word.may_be_option() || climbs(word.text)) operands.push_back(word);
  }
  if (has_no_index) {
    use_all(EffectKind::read, operands, FileUse::Contents::all);
    return;
  }
  if (operands.size() < 2) return;
  // The others are revisions, or paths that only git knows.
  std::erase_if(operands, [&](const ShellArgument& word) {
    return is_known(word) && !word.text.starts_with('/') && !climbs(word.text) &&
           resolve_path(files_, join_path(folder_, word.text)).kind == FileKind::missing;
  });
  use_all(EffectKind::read, operands);
}

}  // namespace toolgate

// The files that git's options and operands name, beside what it does in its own work tree.
#include <algorithm>

#include "base/text.h"
#include "ruleset/engine/path.h"
#include "ruleset/shell/file_commands.h"
#include "ruleset/syntax/reader.h"

namespace toolgate::inline ruleset {
namespace {

bool asks_git_for_help(ShellArguments words) {
  return words.size() == 2 && (words[1].is("-h") || words[1].is("--help"));
}

// The folder that `git clone` makes if it is given none.
ShellArgument clone_folder(const ShellArgument& source) {
  std::string_view name = source.text;
  for (const std::string_view end : {"/", ".git", "/", ".bundle"}) {
    while (name.ends_with(end)) name.remove_suffix(end.size());
  }
  name.remove_prefix(name.find_last_of("/:") + 1);
  return {std::string(name), source.is_computed() ? 0 : std::string::npos};
}

}  // namespace

void OperandReader::doubt_unless_all_may_run(std::string reason) {
  actions.emplace_back().what = Doubt{std::move(reason), true};
}

void OperandReader::read_git(ShellArguments words, const Places& places) {
  if (!places.git.remotes.empty() && work_tree() == places.project) git_ = &places.git;
  const GivenOptions global = read_global_options(words);
  for (const GivenOption& option : global.options) {
    if (option.role == OptionRole::setting && !is_harmless_git_setting(*option.value))
      doubt(format("the setting {} might have git run a program", in_quotes(option.value->text)));
  }
  const ShellArguments command = global.operands;
  if (command.empty() || asks_git_for_help(command)) return;
  const ShellArgument& name = command.front();
  if (name.is_computed()) {
    doubt_unless_all_may_run("git's subcommand is computed");
  } else if (find_git_command(name.text) != nullptr || is_unfollowed_git_command(name.text)) {
    read_git_command(name.text, command);
  } else if (name.may_be_option() &&
             (command.size() > 1 || !is_listed_in("-h -v --help --version", name.text))) {
    doubt(format("{} is not an option that the gate follows", in_quotes(name.text)));
  }
}

// `words` start with the last word of its name.
void OperandReader::read_git_command(const std::string& name, ShellArguments words) {
  const auto read_action = [&](ShellArguments rest) {
    read_git_command(format("{}:{}", name, rest.front().text), rest);
  };
  const GitCommand* command = find_git_command(name);
  if (asks_git_for_help(words)) return;
  if (command == nullptr) {
    doubt(format("the gate does not follow what `git {}` does",
                 cut(replace_all(name, ":", " "), 80)));
    return;
  }
  if (words.size() > 1 && find_git_command(format("{}:{}", name, words[1].text)) != nullptr) {
    read_action(words.subspan(1));
    return;
  }
  const GitOperands kind = command->operands;
  const bool ends_at_operand = kind == GitOperands::action || kind == GitOperands::setting;
  const GivenOptions given =
      read_options(format("{} {}", command->options, command->log_options), words,
                   ends_at_operand ? OptionSyntax::posix : OptionSyntax::git);
  // Scripts often give rebase a command to run.
  if (given.has_unknown || (!given.doubt.empty() && name == "rebase")) {
    doubt(given.doubt);
  } else if (!given.doubt.empty() && !is_inert_git_command(name)) {
    doubt_unless_all_may_run(given.doubt);
  }
  read_git_options(*command, given);
  if (kind == GitOperands::action && !given.operands.empty()) {
    read_action(given.operands);
  } else {
    read_git_operands(kind, given);
  }
}

void OperandReader::read_git_options(const GitCommand& command, const GivenOptions& given) {
  const auto doubt_if_option = [&](const ShellArgument& word) {
    if (!word.may_be_option() || word.is("-")) return;
    std::string reason = format("git might take {} for an option", in_quotes(word.text));
    if (word.computed_from == 0) {
      doubt_unless_all_may_run(std::move(reason));
    } else {
      doubt(std::move(reason));
    }
  };
  for (const auto& [role, value, first, end] : given.options) {
    if (role == OptionRole::reads) use_from_both_folders(EffectKind::read, *value);
    if (role == OptionRole::writes) use_from_both_folders(EffectKind::write, *value);
    // The first pass takes its options out, even from the place of a value.
    if (!command.log_options.empty() && value && end == first + 2) doubt_if_option(*value);
  }
  if (command.operands >= GitOperands::paths && command.operands <= GitOperands::action) return;
  if (is_inert_git_command(split(command.names, ' ').front())) return;
  std::ranges::for_each(given.operands, doubt_if_option);
}

void OperandReader::use_new_folder(const ShellArgument& path) {
  const std::size_t known = actions.size();
  use(EffectKind::write, path);
  if (actions.size() > known) std::get<FileUse>(actions.back().what).is_new_folder = true;
}

void OperandReader::read_git_operands(GitOperands kind, const GivenOptions& given) {
  const ShellArguments operands = given.operands;
  if (operands.empty()) {
    if (kind == GitOperands::fetched) read_git_repository(EffectKind::read, {"origin"});
    if (kind == GitOperands::pushed) read_git_repository(EffectKind::write, {"origin"});
    return;
  }
  switch (kind) {
    case GitOperands::compared:
      read_git_diff(given);
      break;
    case GitOperands::searched:
      read_git_grep(given);
      break;
    case GitOperands::removed:
    case GitOperands::moved:
      read_git_change(kind, given);
      break;
    case GitOperands::read:
      use_all(EffectKind::read, operands);
      break;
    case GitOperands::cloned:
      use_new_folder(operands.size() > 1 ? operands[1] : clone_folder(operands[0]));
      read_git_repository(EffectKind::read, operands[0]);
      break;
    case GitOperands::fetched:
      for (const ShellArgument& place : operands) read_git_repository(EffectKind::read, place);
      break;
    case GitOperands::pushed:
      read_git_repository(EffectKind::write, operands[0]);
      break;
    case GitOperands::new_folder:
      use_new_folder(operands[0]);
      break;
    case GitOperands::setting:
      read_git_config(given);
      break;
    default:
      break;
  }
}

// It compares two files without --no-index too, if one of them is outside the work tree.
void OperandReader::read_git_diff(const GivenOptions& given) {
  std::vector<ShellArgument> operands;
  for (const ShellArgument& word : given.operands) {
    if (word.is_computed()) {
      doubt_unless_all_may_run(
          format("{} is computed, and might be any file", in_quotes(word.text)));
    } else {
      operands.push_back(word);
    }
  }
  if (given.find(OptionRole::recursive) != nullptr) {
    use_all(EffectKind::read, operands, FileUse::Contents::all);
    return;
  }
  if (operands.size() < 2) return;
  const std::string top = work_tree();
  const auto is_outside = [&](const ShellArgument& word) {
    return !is_known(word) ||
           !is_within(resolve_path(files_, join_path(folder_, word.text)).path, top);
  };
  // The others are revisions, or paths that only git knows.
  std::erase_if(operands, [&](const ShellArgument& word) {
    return is_known(word) && !word.text.starts_with('/') && !climbs(word.text) &&
           kind_at(word) == FileKind::missing;
  });
  const bool compares_all = operands.size() > 1 && std::ranges::any_of(operands, is_outside);
  use_all(EffectKind::read, operands,
          compares_all ? FileUse::Contents::all : FileUse::Contents::none);
}

void OperandReader::read_git_grep(const GivenOptions& given) {
  const bool has_pattern = given.find(OptionRole::script) || given.find(OptionRole::reads);
  for (const ShellArgument& path : std::span(given.operands).subspan(has_pattern ? 0 : 1)) {
    if (is_known(path) && path.text.find_first_of("*?[") != std::string::npos &&
        searches_left_ > 0) {
      actions.push_back({FilteredSearch{folder_, path.text}});
      --searches_left_;
    }
  }
}

// Rules hold for these as for `rm` and `mv`. The defaults leave the work tree to git.
void OperandReader::read_git_change(GitOperands kind, const GivenOptions& given) {
  const std::size_t first = actions.size();
  if (kind == GitOperands::moved) {
    read_transfer(EffectKind::remove, given);
  } else if (given.find(OptionRole::query) == nullptr) {
    for (const ShellArgument& path : given.operands) {
      if (path.lead().find_first_of("*?[:") != std::string_view::npos)
        doubt(format("git expands {} itself", in_quotes(path.text)));
    }
    use_all(EffectKind::remove, given.operands, FileUse::Contents::all);
  }
  for (LineAction& action : std::span(actions).subspan(first)) {
    if (auto* file = std::get_if<FileUse>(&action.what)) file->is_routine = true;
  }
}

void OperandReader::read_git_config(const GivenOptions& given) {
  ShellArguments operands = given.operands;
  if (operands[0].is("get") || operands[0].is("list")) {
    if (operands.size() > 2) doubt("it has more words than the gate follows");
    return;
  }
  const bool has_verb = operands.size() > 1 && (operands[0].is("set") || operands[0].is("unset"));
  if (has_verb) operands = operands.subspan(1);
  if (!has_verb && operands.size() == 1 && !given.find(OptionRole::in_place)) return;
  if (const GivenOption* file = given.find(OptionRole::reads)) {
    use_from_both_folders(EffectKind::write, *file->value);
    return;
  }
  ShellArgument setting = operands[0];
  setting.text += '=';
  if (operands.size() > 1) setting.text += operands[1].text;
  if (given.find(OptionRole::target_file) || !is_harmless_git_setting(setting))
    doubt("it changes git's configuration, which is protected");
}

// A URL is no file, nor is the name of a remote that has one.
void OperandReader::read_git_repository(EffectKind kind, ShellArgument place) {
  constexpr std::string_view scheme = "file://";
  if (git_ != nullptr && git_->remotes.contains(place.text)) {
    place = {git_->remotes.at(place.text)};
  } else if (place.lead().starts_with(scheme)) {
    place = place.from(scheme.size());
    if (place.text.contains('%') || !place.text.starts_with('/')) place.computed_from = 0;
  } else if (place.text.starts_with('~')) {
    place.computed_from = 0;  // git expands it.
  } else if (place.is(".") ||
             (!place.text.starts_with('/') && !place.text.starts_with('.') &&
              (!place.text.contains('/') || kind_at(place) == FileKind::missing))) {
    return;
  }
  use_from_both_folders(kind, place);
}

// Subcommands and versions differ on whether a path starts here, or at the top of the work tree.
void OperandReader::use_from_both_folders(EffectKind kind, const ShellArgument& path) {
  use_all(kind, {&path, 1});
  const std::string top = work_tree();
  if (top.empty() || top == folder_ || path.is_computed() || path.text.empty()) return;
  const ShellArgument from_top{join_path(top, path.text)};
  if (kind == EffectKind::write || kind_at(from_top) != FileKind::missing) use(kind, from_top);
}

// Its top, or nothing.
std::string OperandReader::work_tree() const {
  if (folder_.empty()) return "";
  for (std::string top = resolve_path(files_, folder_).path; top != "/"; top = parent_path(top)) {
    if (files_.kind_of(join_path(top, ".git")) != FileKind::missing) return top;
  }
  return "";
}

}  // namespace toolgate::inline ruleset

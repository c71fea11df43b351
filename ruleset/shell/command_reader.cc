// Finds what one command does: through wrappers and shells, down to the program that runs.
#include <algorithm>
#include <utility>

#include "base/text.h"
#include "ruleset/engine/path.h"
#include "ruleset/shell/analyser.h"
#include "ruleset/shell/destructive_forms.h"
#include "ruleset/shell/prefix.h"
#include "ruleset/syntax/reader.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::string_view ruleless_builtins = "true false : pwd exit break continue";
constexpr std::string_view text_commands = "echo sleep which [[ whoami uname nproc seq type";
// These change what later words mean, or evaluate their own.
constexpr std::string_view unfollowed_builtins =
    "alias bind compgen complete declare enable fc getopts hash history let local mapfile "
    "readarray readonly select setopt shopt typeset emulate noglob nocorrect repeat";
constexpr std::string_view harmless_shell_options = "errexit nounset pipefail xtrace";

bool is_system_program(std::string_view word) {
  return !word.contains('/') || is_listed_in("/bin /usr/bin", parent_path(word));
}

// "" if it is not known.
std::string folder_at(const std::string& folder, const ShellArgument& path) {
  if (path.is_computed() || (folder.empty() && !path.text.starts_with('/'))) return "";
  std::string joined = join_path(folder, path.text);
  return joined.size() > max_operand_bytes ? "" : joined;
}

struct ShellFlags {
  std::size_t end = 1;  // Where the operands start.
  bool has_script = false;
  bool are_harmless = true;
};

// Of `set`, or of a shell.
ShellFlags read_shell_flags(ShellArguments words) {
  ShellFlags flags;
  while (flags.end < words.size() && words[flags.end].lead().find_first_of("-+") == 0) {
    const ShellArgument& word = words[flags.end++];
    if (word.is("--") || word.is("-")) break;
    if (word.text.starts_with("--")) {
      flags.are_harmless &= is_listed_in("--login --noprofile --norc", word.text);
      if (is_listed_in("--rcfile --init-file", word.text)) ++flags.end;
      continue;
    }
    flags.has_script |= word.text.contains('c');
    flags.are_harmless &= word.text.find_first_not_of("ceElnouvx", 1) == std::string::npos;
    for (const char letter : word.text) {
      if ((letter != 'o' && letter != 'O') || flags.end == words.size()) continue;
      flags.are_harmless &= is_listed_in(harmless_shell_options, words[flags.end++].text);
    }
  }
  flags.end = std::min(flags.end, words.size());
  return flags;
}

// `test -v 'a[$(command)]'` runs the command.
bool test_may_evaluate(ShellArguments words) {
  for (std::size_t at = 1; at < words.size(); ++at) {
    if (words[at].is_many) return true;
    const ShellArgument& before = words[at - 1];
    if ((before.is("-v") || (before.is_computed() && before.may_be_option())) &&
        (words[at].is_computed() || words[at].text.contains('[')))
      return true;
  }
  return false;
}

// Whether it has the conversion `%n`, which sets a variable.
bool format_may_assign(const ShellArgument& pattern) {
  const std::string_view text = pattern.text;
  for (std::size_t at = text.find('%'); at < text.size(); at = text.find('%', at + 1)) {
    at = text.find_first_not_of("#'-+ 0123456789.*hjlLtz", at + 1);
    if (at >= text.size()) break;
    if (text[at] == 'n') return true;
  }
  return pattern.is_computed();
}

// An operand that is no format sets the clock.
bool date_only_prints(ShellArguments words) {
  const GivenOptions given = read_options(
      "-uR -d= -I? --utc --universal --date= --iso-8601? --rfc-email --rfc-3339=", words,
      OptionSyntax::gnu);
  return given.doubt.empty() && std::ranges::all_of(given.operands, [](const ShellArgument& word) {
           return word.lead().starts_with('+');
         });
}

// What xargs runs.
void add_piped_words(std::vector<ShellArgument>& command, const GivenOptions& given) {
  if (command.empty()) command.push_back({"echo"});
  if (const GivenOption* replaced = given.find(OptionRole::placeholder)) {
    const ShellArgument mark = replaced->value.value_or(ShellArgument{"{}"});
    const bool is_plain = !mark.is_computed() && mark.text.size() < 64;
    for (ShellArgument& word : command) {
      word.computed_from = std::min(word.computed_from, is_plain ? word.text.find(mark.text) : 0);
      word.glob.clear();
    }
    if (replaced == &given.options.back()) return;  // A later option can turn it off.
  }
  command.push_back({.text = "…", .computed_from = 0, .is_many = true});
}

}  // namespace

void LineAnalyser::set_variable(std::string_view name, bool is_exported) {
  if (name.empty() || variable_name_length(name) != name.size()) {
    doubt("it sets a variable whose name is computed or not plain");
  } else if (loop_variables_.contains(name)) {
    doubt("it changes the variable of a loop");
  } else if (!is_harmless_variable(name) && (is_exported || !is_script_variable(name))) {
    add(VariableUse{std::string(name)});
  }
}

void LineAnalyser::add_command(ProgramKind kind, ShellArguments words, const std::string& folder,
                               std::vector<ShellArgument> shortened) {
  // What another known program discards is an effect of its own.
  const bool may_discard = kind == ProgramKind::unknown || base_name(words[0].text) == "curl";
  add(CommandUse{kind,
                 {words.begin(), words.end()},
                 std::move(shortened),
                 has_input_,
                 folder,
                 may_discard && is_destructive(without_runners(words), files_, folder)});
  if (kind == ProgramKind::needs_no_rule || (!folder.empty() && folder == places_.project)) return;
  const ResolvedPath place = resolve_path(files_, folder);
  if (folder.empty() || !place.certain) {
    doubt("the gate cannot tell in which folder it runs");
  } else if (!is_within(place.path, places_.project)) {
    add(OutsideFolder{place.path});
  }
}

LineAnalyser::Outcome LineAnalyser::run(ShellArguments words, const std::string& folder,
                                        Runner runner) {
  if (depth_ == max_line_depth)
    refusal_ = format("the command line nests deeper than {} levels", max_line_depth);
  std::size_t bytes = 0;
  for (const ShellArgument& word : words) bytes += word.text.size() + folder.size() / 8 + 8;
  if (!spend(bytes)) return {};
  ++depth_;
  Outcome outcome = run_named(words, folder, runner);
  --depth_;
  return runner == Runner::shell ? outcome : Outcome{{folder}, {folder}};
}

LineAnalyser::Outcome LineAnalyser::run_named(ShellArguments words, const std::string& folder,
                                              Runner runner) {
  const ShellArgument& program = words.front();
  const std::string_view name = base_name(program.text);
  if (program.is_computed()) {
    doubt("the program's name is computed");
    run_unknown(words, folder);
  } else if (const Wrapper* wrapper = find_wrapper(name)) {
    return run_wrapper(*wrapper, words, folder, runner);
  } else if (is_shell(name)) {
    run_shell(words, folder);
  } else if (const FileCommand* command = find_file_command(name)) {
    run_file_command(*command, words, folder);
  } else if (is_listed_in("cd pushd popd", program.text)) {
    add_command(name == "cd" ? ProgramKind::needs_no_rule : ProgramKind::known, words, folder);
    return change_folder(words, folder);
  } else if (is_listed_in(ruleless_builtins, program.text)) {
    add_command(ProgramKind::needs_no_rule, words, folder);
    if (name == "break" || name == "continue") merge(jumps_, {folder});
    if (name == "exit" && words.size() <= 2 && !words.back().is_computed()) return {};
  } else if (!run_builtin(words, folder)) {
    run_unknown(words, folder);
  }
  return {{folder}, {folder}};
}

LineAnalyser::Outcome LineAnalyser::change_folder(ShellArguments words, const std::string& folder) {
  const GivenOptions given = read_options("-LP", words, OptionSyntax::posix);
  const ShellArgument target =
      given.operands.empty() ? ShellArgument{places_.home} : given.operands.front();
  const std::string path = folder_at(folder, target);
  const bool uses_stack = !words.front().is("cd") && (words.size() == 1 || target.text[0] == '+');
  if (path.empty() || !given.doubt.empty() || given.operands.size() > 1 || target.is("-") ||
      uses_stack)
    return {{""}, {folder}};

  // It takes ".." by the text if that leads to a folder, and otherwise as the kernel does.
  const ResolvedPath physical = resolve_path(files_, path);
  Outcome outcome{{normal_path(path)}, {}};
  if (!given.options.empty() || resolve_path(files_, normal_path(path)).path != physical.path)
    outcome.succeeded.insert(physical.path);
  const bool can_enter = physical.kind == FileKind::folder && physical.certain && !climbs(folder) &&
                         files_.kind_of(join_path(physical.path, "x")) != FileKind::unknown;
  const bool passes_nothing =
      !climbs(path) || target.text.find_first_not_of("./") == std::string::npos;
  if (!can_enter || !passes_nothing || has_deleted_) outcome.failed.insert(folder);
  return outcome;
}

LineAnalyser::Outcome LineAnalyser::run_wrapper(const Wrapper& wrapper, ShellArguments words,
                                                const std::string& folder, Runner runner) {
  const GivenOptions given = read_options(wrapper.options, words, OptionSyntax::posix);
  if (!given.doubt.empty()) doubt(given.doubt);
  std::string inner_folder = folder;
  OperandReader reader(files_, folder);
  for (const auto& [role, value, first, end] : given.options) {
    if (role == OptionRole::folder) inner_folder = folder_at(folder, *value);
    if (role == OptionRole::reads) reader.use(EffectKind::read, *value);
    if (role == OptionRole::writes) reader.use(EffectKind::write, *value);
  }
  add(reader);

  auto next = given.operands.begin();
  for (std::size_t own = wrapper.own_operands; own > 0 && next != given.operands.end(); --own) {
    if (next++->is_computed()) doubt("an operand of the wrapper is computed");
  }
  for (; wrapper.name == "env" && next != given.operands.end(); ++next) {
    if (next->is("-")) continue;
    if (!next->lead().contains('=')) break;
    set_variable(next->lead().substr(0, next->lead().find('=')), true);
  }
  std::vector<ShellArgument> command(next, given.operands.end());
  if (wrapper.name == "xargs") add_piped_words(command, given);

  const bool only_tells = given.find(OptionRole::query) != nullptr;
  const bool needs_rule = wrapper.needs_rule || !is_system_program(words.front().text) ||
                          (command.empty() && wrapper.name == "env");
  const ProgramKind usual = only_tells ? ProgramKind::read_only : ProgramKind::needs_no_rule;
  add_command(needs_rule ? ProgramKind::known : usual, words, folder);
  if (command.empty() || only_tells) return {{folder}, {folder}};
  const bool stays_in_shell = words.front().is("command") || words.front().is("builtin");
  const Outcome outcome = run(command, inner_folder, stays_in_shell ? runner : Runner::program);
  return stays_in_shell ? outcome : Outcome{{folder}, {folder}};
}

void LineAnalyser::run_shell(ShellArguments words, const std::string& folder) {
  const ShellFlags flags = read_shell_flags(words);
  const ShellArgument* operand = flags.end < words.size() ? &words[flags.end] : nullptr;
  const ShellKind shell =
      base_name(words.front().text) == "bash" ? ShellKind::bash : ShellKind::other;
  if (words.size() == 2 && words[1].is("--version")) {
    add_command(ProgramKind::known, words, folder);
    return;
  }
  if (!flags.are_harmless) doubt("the shell has an option that the gate does not know");
  if (operand && operand->is_computed()) doubt("the shell's script is computed");
  if (operand && flags.has_script) {
    const bool is_usual = is_system_program(words.front().text);
    add_command(is_usual ? ProgramKind::needs_no_rule : ProgramKind::known, words, folder);
    walk_script(operand->text, folder, shell);
    return;
  }
  run_unknown(words, folder);
  if (operand && operand->text != substituted_stream) {
    const std::string script = normal_path(join_path(folder, operand->text));
    if (!is_within(script, "/dev") && !is_within(script, "/proc")) return;
  }
  doubt("the shell reads its script from its input");
  if (const ShellWord* text = std::exchange(input_text_, nullptr))
    walk_script(argument_of(*text, {}, places_.home).text, folder, shell);
}

void LineAnalyser::run_file_command(const FileCommand& command, ShellArguments words,
                                    const std::string& folder) {
  const std::vector<ShellArgument> expanded = globs_.expand(words, folder);
  OperandReader reader(files_, folder);
  reader.read_command(command, expanded);
  const bool is_usual = reader.only_reads && !words.front().text.contains('/');
  add_command(is_usual ? ProgramKind::read_only : ProgramKind::known, expanded, folder);
  add(reader);
  for (const FoundCommand& found : reader.commands)
    run(found.words, found.changes_folder ? "" : folder, Runner::program);
}

void LineAnalyser::run_unknown(ShellArguments words, const std::string& folder) {
  const GivenOptions global = read_global_options(words);
  if (!global.doubt.empty()) doubt(global.doubt);
  const std::string_view program = base_name(words.front().text);
  if (program == "ln") note_links(globs_.expand(words, folder), folder);
  std::string inner_folder = folder;
  for (const GivenOption& option : global.options) {
    if (option.role == OptionRole::folder) inner_folder = folder_at(inner_folder, *option.value);
  }
  add_command(ProgramKind::unknown, words, inner_folder, without_harmless_options(words));
  OperandReader reader(files_, inner_folder);
  const std::vector<ShellArgument> expanded = globs_.expand(words, folder);
  reader.read_unknown(expanded);
  if (program == "git") reader.read_git(expanded, places_);
  add(reader);
}

void LineAnalyser::note_links(ShellArguments words, const std::string& folder) {
  const GivenOptions given = read_options(
      "-firsvLP -nT:T -t=t --force --relative --symbolic --verbose --no-dereference:T "
      "--no-target-directory:T --target-directory=t",
      words, OptionSyntax::gnu);
  const auto note = [&](const std::string& path) {
    constexpr std::size_t most_links = 64;
    if (links_.size() > most_links) return;
    const bool is_known = !path.empty() && given.doubt.empty() && links_.size() < most_links;
    const std::string link = is_known ? normal_path(path) : "/";
    links_.push_back({link, resolve_path(files_, link).path, actions_.size()});
  };
  ShellArguments sources = given.operands;
  if (sources.empty()) return;
  ShellArgument place{"."};
  if (const GivenOption* named = given.find(OptionRole::target_folder)) {
    place = *named->value;
  } else if (sources.size() > 1) {
    place = sources.back();
    sources = sources.first(sources.size() - 1);
  }
  const std::string path = folder_at(folder, place);
  if (path.empty() || given.find(OptionRole::target_file) ||
      resolve_path(files_, path).kind != FileKind::folder) {
    note(path);
    return;
  }
  for (const ShellArgument& source : sources)
    note(source.is_computed() ? path : join_path(path, base_name(normal_path("/" + source.text))));
}

void LineAnalyser::read_assigning_builtin(ShellArguments words) {
  const std::string& name = words.front().text;
  const std::string_view options = name == "printf" ? "-v=v" : name == "read" ? "-rs -dnpt=" : "-n";
  const GivenOptions given = read_options(options, words, OptionSyntax::posix);
  if (!given.doubt.empty()) doubt(given.doubt);
  if (const GivenOption* option = given.find(OptionRole::variable))
    set_variable(given.options.size() == 1 ? option->value->text : "", true);
  const ShellArguments rest = given.operands;
  for (const ShellArgument& variable : name == "read" ? rest : ShellArguments())
    set_variable(variable.text, false);
  if (name == "printf" && !rest.empty() && (rest.size() > 1 || rest[0].is_many) &&
      format_may_assign(rest[0]))
    doubt("its format might set a variable");
}

void LineAnalyser::read_evaluated_text(ShellArguments words, const std::string& folder) {
  const std::string& name = words.front().text;
  doubt(format("`{}` runs text as commands", name));
  std::string text;
  for (const ShellArgument& operand : words.subspan(1)) {
    if (name == "eval" || text.empty()) text.append(operand.text).append(" ");
  }
  walk_script(text, folder, ShellKind::bash);
}

// False for any other command.
bool LineAnalyser::run_builtin(ShellArguments words, const std::string& folder) {
  const std::string& name = words.front().text;
  const ShellArguments operands = words.subspan(1);
  ProgramKind kind = ProgramKind::read_only;
  if (name == "test" || name == "[") {
    if (test_may_evaluate(words)) doubt("a computed or indexed operand might run a command");
  } else if (name == "printf" || name == "read" || name == "wait") {
    read_assigning_builtin(words);
  } else if (name == "set") {
    const ShellFlags flags = read_shell_flags(words);
    if (!flags.are_harmless || flags.end < words.size()) doubt("it changes how the shell works");
    if (operands.empty()) kind = ProgramKind::known;
  } else if (name == "export" || name == "unset") {
    for (const ShellArgument& operand : operands) {
      const std::size_t equals = operand.lead().find('=');
      set_variable(operand.text.substr(0, equals), name == "export");
    }
    kind = operands.empty() ? ProgramKind::known : ProgramKind::needs_no_rule;
  } else if (name == "date") {
    if (!date_only_prints(words)) return false;
  } else if (name == "eval" || name == "trap") {
    kind = ProgramKind::known;
    read_evaluated_text(words, folder);
  } else if (!is_listed_in(text_commands, name)) {
    const bool sources_unknown =
        (name == "source" || name == ".") &&
        (operands.empty() || operands[0].is_computed() || operands[0].text.starts_with("/dev/") ||
         has_input_ || !loop_variables_.empty());
    if (sources_unknown || is_listed_in(unfollowed_builtins, name))
      doubt(format("the gate does not follow what `{}` does here", name));
    return false;
  }
  add_command(kind, words, folder);
  return true;
}

}  // namespace toolgate::inline ruleset

#include "base/text.h"
#include "cli/manual/manual.h"

namespace toolgate::cli {
namespace {

// `toolgate pins accept` is a path, and each shell first finds the one that was typed.
std::vector<std::string> quoted_paths(const CommandHelp& program) {
  std::vector<std::string> paths;
  for (const CommandHelp* command : program.all()) paths.push_back(shell_words({command->path}));
  return paths;
}

std::string bash_offer(const OptionHelp& option) {
  if (option.takes_folder()) return "compopt -o dirnames";
  if (option.takes_file()) return "compopt -o default";
  return format("words+=' {}'", join(option.choices, " "));
}

std::string zsh_action(const OptionHelp& option) {
  if (option.takes_folder()) return "_files -/";
  if (option.takes_file()) return "_files";
  if (!option.choices.empty()) return format("({})", join(option.choices, " "));
  // A bare message about a positional word would keep options from being completed in its place.
  return option.is_positional() ? format("_guard \"^-*\" {}", option.name) : " ";
}

std::string zsh_specification(const OptionHelp& option) {
  if (option.is_positional())
    return format("{}:{}:{}", option.repeats ? "*" : "", option.name, zsh_action(option));
  const std::string flag = format("*{}[{}]", option.name,
                                  replace_all(replace_all(option.about, "[", "\\["), "]", "\\]"));
  return option.value.empty() ? flag : format("{}:value:{}", flag, zsh_action(option));
}

std::string zsh_function_name(const CommandHelp& command) {
  return '_' + replace_all(command.path, " ", "_");
}

std::string zsh_function(const CommandHelp& command) {
  std::string body;
  if (command.takes_program) {
    body += R"(  local dashes=${words[(i)--]}
  if ((dashes < CURRENT)); then
    shift $dashes words
    ((CURRENT -= dashes))
    _normal
    return
  fi
)";
  }
  body += "  _arguments";
  for (const OptionHelp& option : command.options)
    body += format(" \\\n    {}", shell_words({zsh_specification(option)}));
  if (!command.commands.empty()) {
    std::vector<std::string> names;
    names.reserve(command.commands.size());
    for (const CommandHelp& below : command.commands)
      names.push_back(format("{}:{}", below.name, below.summary));
    body = format(R"(  local state line context
  local -A opt_args
  local -a names=({})
{} \
    '(-):command:->name' '(-)*::word:->word'
  case $state in
    name) _describe command names ;;
    word) ((${{+functions[{}_$words[1]]}})) && {}_$words[1] ;;
  esac)",
                  shell_words(names), body, zsh_function_name(command), zsh_function_name(command));
  }
  return format("{}() {{\n{}\n}}\n\n", zsh_function_name(command), body);
}

std::string fish_quoted(std::string_view text) {
  return format("'{}'", replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'"));
}

std::string fish_offer(const OptionHelp& option) {
  std::string offer;
  if (!option.is_positional())
    offer = format(" -l {} -d {}", option.name.substr(2), fish_quoted(option.about));
  if (!option.value.empty()) offer += option.takes_file() ? " -r" : " -x";
  if (option.takes_file()) offer += " -F";
  if (option.takes_folder()) offer += " -a '(__fish_complete_directories)'";
  if (!option.choices.empty()) offer += format(" -a '{}'", join(option.choices, " "));
  return offer;
}

}  // namespace

std::string bash_completion(const CommandHelp& program) {
  std::string values;
  std::string commands;
  for (const CommandHelp* command : program.all()) {
    std::vector<std::string> names;
    std::vector<std::string> flags;
    std::string positionals;
    names.reserve(command->commands.size());
    for (const CommandHelp& below : command->commands) names.push_back(below.name);
    for (const OptionHelp& option : command->options) {
      if (option.is_positional()) positionals += "; " + bash_offer(option);
      if (!option.is_positional()) flags.push_back(option.name);
      if (!option.value.empty())
        values += format("    '{} {}') {} ;;\n", command->path, option.name, bash_offer(option));
    }
    // A longer path must be tried before its start.
    commands.insert(0, format("    '{} '*) flags='{}' words='{}'{} ;;\n", command->path,
                              join(flags, " "), join(names, " "), positionals));
  }
  return format(R"(# Completion of toolgate for bash.
_toolgate() {{
  local current=$2 path=toolgate words='' flags='' at
  for ((at = 1; at < COMP_CWORD; at++)); do
    if [[ ${{COMP_WORDS[at]}} == -- ]]; then
      declare -F _command_offset >/dev/null && _command_offset $((at + 1))
      return
    fi
    case "$path ${{COMP_WORDS[at]}}" in
      {}) path+=" ${{COMP_WORDS[at]}}" ;;
    esac
  done
  case "$path $3" in
{}{}  esac
  [[ $current != -* ]] || words=$flags
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -F _toolgate toolgate
)",
                join(quoted_paths(program), " | "), values, commands);
}

std::string zsh_completion(const CommandHelp& program) {
  std::string script = "#compdef toolgate\n\n";
  for (const CommandHelp* command : program.all()) script += zsh_function(*command);
  return script + "_toolgate \"$@\"\n";
}

std::string fish_completion(const CommandHelp& program) {
  std::string script = format(R"(# Completion of toolgate for fish.
function __toolgate_at
    set -l path toolgate
    for word in (commandline -opc)[2..]
        test "$word" = --; and set path --; and break
        contains -- "$path $word" {}; and set path "$path $word"
    end
    test "$path" = "$argv"
end

function __toolgate_program
    __fish_complete_subcommand --fcs-skip=(contains -i -- -- (commandline -opc))
end

complete -c toolgate -f
complete -c toolgate -n '__toolgate_at --' -a '(__toolgate_program)'
)",
                              join(quoted_paths(program), " "));
  for (const CommandHelp* command : program.all()) {
    const std::string start = format("complete -c toolgate -n '__toolgate_at {}'", command->path);
    for (const CommandHelp& below : command->commands)
      script += format("{} -a {} -d {}\n", start, below.name, fish_quoted(below.summary));
    for (const OptionHelp& option : command->options) {
      if (const std::string offer = fish_offer(option); !offer.empty())
        script += format("{}{}\n", start, offer);
    }
  }
  return script;
}

}  // namespace toolgate::cli

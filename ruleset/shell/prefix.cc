#include "ruleset/shell/prefix.h"

#include <algorithm>

#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/shell/destructive_forms.h"
#include "ruleset/shell/programs.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::size_t max_prefix_bytes = 400;

// Their first operand is a script. Names go without a version.
constexpr std::string_view interpreters =
    "sh bash dash zsh ksh fish csh tcsh ash pwsh python pypy node nodejs perl ruby php lua luajit "
    "tclsh Rscript julia tsx ts-node java osascript source .";
// Their first operand is a program.
constexpr std::string_view program_runners =
    "sudo doas npx bunx pnpx uvx busybox setsid stdbuf strace ltrace valgrind env nice nohup";
// Any operand may be code.
constexpr std::string_view code_takers =
    "eval trap su ssh watch parallel script flock chroot unshare nsenter taskset ionice timeout "
    "time gdb deno expect tmux screen vi vim nvim emacs sqlite psql mysql";

constexpr std::string_view subcommand_programs =
    "git npm pnpm yarn bun cargo go make just task docker podman kubectl helm gh aws gcloud uv pip "
    "pipx poetry pipenv conda bundle dotnet mvn gradle gradlew terraform apt apt-get brew "
    "systemctl toolgate";
constexpr std::string_view two_level_programs = "gh aws gcloud";

// Each is PROGRAM:SUBCOMMAND.
constexpr std::string_view running_subcommands =
    "npm:exec npm:x pnpm:exec pnpm:dlx yarn:exec yarn:dlx yarn:node bun:x bun:exec uv:run pipx:run "
    "poetry:run pipenv:run conda:run bundle:exec";
constexpr std::string_view naming_subcommands =
    "npm:run npm:run-script pnpm:run yarn:run bun:run go:run go:mod go:tool git:stash git:remote "
    "git:worktree git:submodule git:bisect docker:compose docker:container docker:image uv:pip "
    "uv:tool toolgate:call";
constexpr std::string_view code_subcommands =
    "docker:run docker:exec podman:run podman:exec kubectl:exec kubectl:run git:config "
    "toolgate:run toolgate:serve toolgate:tools compose:run compose:exec container:run "
    "container:exec submodule:foreach bisect:run tool:run";

std::string_view unversioned(std::string_view program) {
  const std::string_view name = base_name(program.substr(0, program.find('@', 1)));
  return name == "." ? name : name.substr(0, name.find_last_not_of("0123456789.") + 1);
}

bool is_plain_operand(ShellArguments words, std::size_t at) {
  return at < words.size() && !words[at].is_computed() && !words[at].may_be_option() &&
         !words[at].text.starts_with("/dev/") && !words[at].text.starts_with("/proc/");
}

bool looks_like_subcommand(std::string_view word) {
  return word.find_first_not_of("abcdefghijklmnopqrstuvwxyz-:") == std::string_view::npos;
}

struct PrefixLength {
  std::size_t words = 0;  // 0 if no prefix is safe.
  bool takes_code = false;
};

PrefixLength subcommand_length(ShellArguments words, std::size_t at, std::string_view name) {
  const std::string pair = format("{}:{}", name, words[at + 1].text);
  if (is_listed_in(code_subcommands, pair)) return {0, true};
  if (!is_listed_in(naming_subcommands, pair) && !is_listed_in(two_level_programs, name))
    return {at + 2};
  if (!is_plain_operand(words, at + 2)) return {};
  const bool takes_code =
      is_listed_in(code_subcommands, format("{}:{}", words[at + 1].text, words[at + 2].text));
  return {takes_code ? 0 : at + 3, takes_code};
}

PrefixLength prefix_length(ShellArguments words) {
  constexpr PrefixLength any_code{0, true};
  const std::size_t at = words.size() - without_runners(words).size();
  if (!is_plain_operand(words, at)) return any_code;
  const std::string_view name = unversioned(words[at].text);
  const bool has_operand = is_plain_operand(words, at + 1);
  if (is_listed_in(interpreters, name)) {
    if (has_operand) return {at + 2};
    return is_plain_operand(words, at + 2) && words[at + 1].is("-m") ? PrefixLength{at + 3}
                                                                     : any_code;
  }
  // Behind a runner, what a known program does is not judged.
  if (is_listed_in(code_takers, name) || words[at].text.contains('=') ||
      (at > 0 && (find_wrapper(name) || find_file_command(name))))
    return any_code;
  if (is_listed_in(subcommand_programs, name))
    return has_operand ? subcommand_length(words, at, name) : PrefixLength();
  return {at + (has_operand && looks_like_subcommand(words[at + 1].text) ? 2 : 1)};
}

bool names_no_script(ShellArguments words) {
  if (words.size() == 2 && is_listed_in("--version --help -V", words[1].text)) return false;
  return std::ranges::all_of(words.subspan(1), &ShellArgument::may_be_option);
}

}  // namespace

ShellArguments without_runners(ShellArguments words) {
  while (is_plain_operand(words, 0)) {
    const std::string_view name = unversioned(words[0].text);
    if (is_listed_in(program_runners, name)) {
      words = words.subspan(1);
    } else if (is_plain_operand(words, 1) &&
               is_listed_in(running_subcommands, format("{}:{}", name, words[1].text))) {
      words = words.subspan(2);
    } else {
      break;
    }
  }
  return words;
}

std::string grant_prefix(const CommandUse& command) {
  const ShellArguments words = command.shortened.empty() ? command.words : command.shortened;
  // The files and commands of a known program are effects of their own.
  const bool is_judged =
      command.kind != ProgramKind::unknown && !is_shell(base_name(words[0].text));
  const bool is_wrapper = is_listed_in(program_runners, base_name(words[0].text));
  PrefixLength length{1};
  if (!is_judged || is_wrapper) length = is_judged ? PrefixLength() : prefix_length(words);
  if (command.is_destructive) length.words = 0;
  const ShellArguments kept = length.words > 0 ? words.first(length.words) : words;
  if (std::ranges::any_of(kept, &ShellArgument::is_computed) ||
      (length.takes_code && (command.has_input || names_no_script(words))))
    return "";
  std::string prefix = show_command(kept) + (length.words > 0 ? "" : " $");
  return prefix.size() > max_prefix_bytes ? "" : prefix;
}

bool admits_destructive_forms(std::string_view prefix) {
  std::vector<ShellArgument> words;
  for (const std::string_view word : split(prefix, ' ')) words.push_back({std::string(word)});
  return has_destructive_forms(without_runners(words));
}

bool runs_any_code(ShellArguments words) {
  return words.empty() || (!find_wrapper(words.front().text) && prefix_length(words).takes_code);
}

}  // namespace toolgate::inline ruleset

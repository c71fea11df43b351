#include <map>

#include "base/text.h"
#include "cli/manual/manual.h"
#include "ruleset/syntax/policy_keys.h"

namespace toolgate::cli {
namespace {

constexpr std::string_view program_sections = R"(.SH DESCRIPTION
toolgate stands between an AI agent and its tools.
One policy decides whether each call is allowed, put to you or refused.
Each call is recorded before it runs,
and servers and built-in tools run in a sandbox that is made from the same policy.
.PP
To begin, run
.B toolgate init
in a project.
.SH EXIT STATUS
2 for a wrong call or a bad policy.
The others are in
.I docs/reference/commands.md
of the full manual.
.SH FILES
.TP
.IR toolgate.toml ", " toolgate.local.toml
A project's policy, and your own rules for it.
.TP
.IR $XDG_CONFIG_HOME/toolgate/policy.toml ", " secrets.toml
Yours, for all projects.
.TP
.I \(ti/.local/share/toolgate/
The scripts through which agents start the gate.
.TP
.I $XDG_STATE_HOME/toolgate/
Trusted policies, grants, pins, logins, steps and the audit trail.
.PP
By default those two variables are
.I \(ti/.config
and
.IR \(ti/.local/state .
)";

constexpr std::string_view policy_introduction = R"(.SH NAME
toolgate.toml \- the policy that decides an agent's tool calls
.SH DESCRIPTION
A TOML file at the top of a project, or
.I $XDG_CONFIG_HOME/toolgate/policy.toml
for all projects.
Of the rules that match, a deny beats an ask and an ask beats an allow, whatever their order.
A project's file can only tighten until
.BR toolgate\-trust (1)
has put it in force.
.SH EXAMPLE
.EX
tools.allow = ["mcp:fs:*"]
read.deny = [".env"]
write.allow = ["src/**"]
exec.deny = ["git push"]
.EE
.SH KEYS
)";

constexpr std::string_view full_manual =
    ".PP\nThe full manual is in\n.IR /usr/share/doc/toolgate ,\nor its like under another "
    "prefix.\n";

// Text that roff prints as it is, and that can be pasted into a shell.
std::string roff(std::string_view text) {
  static const std::map<char, std::string_view> escapes{
      {'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}, {'`', "\\(ga"}, {'~', "\\(ti"}};
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char letter : text) {
    const auto escape = escapes.find(letter);
    escaped += escape == escapes.end() ? std::string_view(&letter, 1) : escape->second;
  }
  return escaped;
}

std::string page_title(std::string_view name, int section) {
  return format(".TH {} {} \"\" \"toolgate " TOOLGATE_VERSION "\"\n.nh\n.ad l\n", roff(name),
                section);
}

std::string page_name(const CommandHelp& command) {
  return replace_all(command.path, " ", "-");
}

std::string synopsis(const CommandHelp& command) {
  std::string line = format("\\fB{}\\fR", command.path);
  if (!command.commands.empty()) line += " [\\fICOMMAND\\fR]";
  line += " [\\fIOPTION\\fR...]";
  for (const OptionHelp& option : command.options) {
    if (!option.is_positional()) continue;
    const std::string word = format("\\fI{}\\fR{}", option.name, option.repeats ? "..." : "");
    line += option.is_required ? format(" {}", word) : format(" [{}]", word);
  }
  return line + (command.takes_program ? " [\\-\\- \\fIPROGRAM\\fR...]\n" : "\n");
}

std::string option_section(std::string_view title, const CommandHelp& command, bool positional) {
  std::string entries;
  for (const OptionHelp& option : command.options) {
    if (option.is_positional() != positional) continue;
    entries += format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(option.name), roff(option.value),
                      roff(option.about));
  }
  return entries.empty() ? "" : format(".SH {}\n{}", title, entries);
}

// A table's keys stand once, and as near the top as it does.
void describe_keys(KeyHolds table, const std::string& prefix,
                   std::map<KeyHolds, std::string>& described, std::string& page) {
  const auto name_of = [&](const PolicyKey& key) {
    return prefix + std::string(key.name.empty() ? "NAME" : key.name);
  };
  for (const PolicyKey& key : keys_in(table)) described.emplace(key.holds, name_of(key));
  for (const PolicyKey& key : keys_in(table)) {
    const std::string name = name_of(key);
    page += format(".TP\n.B {}\n{}\n", roff(name), roff(key.about));
    if (key.is_required) page += "Required.\n";
    if (const auto words = words_for(key.holds); !words.empty())
      page += format("Words: {}.\n", roff(join(words, ", ")));
    if (keys_in(key.holds).empty()) continue;
    if (described.at(key.holds) == name) {
      describe_keys(key.holds, name + '.', described, page);
    } else {
      page += format("It has the keys of \\fB{}\\fR.\n", roff(described.at(key.holds)));
    }
  }
}

}  // namespace

std::string command_man_page(const CommandHelp& command) {
  const bool is_program = command.path == command.name;
  std::string page = page_title(page_name(command), 1);
  page += format(".SH NAME\n{} \\- {}\n.SH SYNOPSIS\n{}", roff(page_name(command)),
                 roff(command.summary), synopsis(command));
  if (is_program) page += program_sections;
  if (!command.commands.empty()) page += ".SH COMMANDS\n";
  for (const CommandHelp& below : command.commands)
    page += format(".TP\n.BR {} (1)\n{}\n", roff(page_name(below)), roff(below.summary));
  page += option_section("ARGUMENTS", command, true) + option_section("OPTIONS", command, false);
  if (!command.example.empty())
    page += format(".SH EXAMPLE\n.EX\n{}\n.EE\n", roff(command.example));
  return format("{}.SH SEE ALSO\n{}.BR toolgate.toml (5)\n{}", page,
                is_program ? "" : ".BR toolgate (1),\n", full_manual);
}

std::string policy_man_page() {
  std::string page = page_title("toolgate.toml", 5).append(policy_introduction);
  std::map<KeyHolds, std::string> described;
  describe_keys(KeyHolds::top, "", described, page);
  return format("{}.SH SEE ALSO\n.BR toolgate (1),\n.BR toolgate\\-check (1)\n{}", page,
                full_manual);
}

}  // namespace toolgate::cli

#include "agents/gemini/acp.h"

#include <sys/stat.h>

#include <algorithm>

#include <re2/re2.h>

#include "agents/wiring/gate_scripts.h"
#include "base/digest.h"
#include "base/os/files.h"
#include "base/text.h"
#include "gate/confine/planner.h"

namespace toolgate::agents {
namespace {

// Every rule of the user's own outranks the first, so none is loosened.
constexpr std::string_view geminis_acp_rules = R"(# Written by `toolgate acp`.
[[rule]]
toolName = ["read_file", "write_file", "replace", "run_shell_command", "web_fetch"]
decision = "ask_user"
priority = 0

[[rule]]
toolName = ["grep_search", "read_many_files"]
decision = "deny"
priority = 999
denyMessage = "toolgate cannot see which files this tool reads. Use read_file, or grep in the shell."
)";

// It starts its own hooks by `bash -c` too, with this variable and without the guard.
constexpr std::string_view hook_variable = "GEMINI_SESSION_ID";

std::string geminis_bash(const state::Workspace& workspace) {
  const std::string bash = users_shell(Agent::gemini);
  const GateProgram gate{gate::own_program(), workspace.options.policy};
  return format(
      "#!/bin/sh\n# Written by `toolgate acp`.\n"
      "case $2 in 'shopt -u '*) ;; *) [ -z \"${}\" ] || exec {} \"$@\" ;; esac\nexec {} \"$@\"\n",
      hook_variable, shell_words({bash}), shell_words(shell_command(Agent::gemini, gate, bash)));
}

// The flag takes the place of its usual folder and of the setting.
std::vector<std::string> geminis_usual_policies(const state::Workspace& workspace) {
  std::vector<std::string> places;
  for (const ConfigFile& file : client_of(Agent::gemini).files(workspace)) {
    if (file.scope != ConfigScope::user) continue;
    places = json_strings(settings_or_none(file.path).at({"policyPaths"}));
  }
  if (places.empty()) places.push_back(join_path(gemini_folder(workspace), "policies"));
  return places;
}

Result<> stand_in_for_geminis_hook(Command& command, bool holds_commands,
                                   const state::Workspace& workspace) {
  const std::string script = geminis_bash(workspace);
  const std::string folder = join_path(shell_folder(Agent::gemini, workspace.folders),
                                       "acp-" + sha256({script}).substr(0, 8));
  const std::string rules = join_path(folder, "rules.toml");
  TOOLGATE_CHECK(make_private_folders(folder));
  TOOLGATE_CHECK(write_file(rules, geminis_acp_rules));
  std::vector<std::string>& words = command.words;
  const auto names_policy = [](const std::string& word) { return word.starts_with("--policy"); };
  if (std::ranges::none_of(words, names_policy)) {
    for (const std::string& place : geminis_usual_policies(workspace))
      words.push_back("--policy=" + place);
  }
  words.push_back("--policy=" + rules);
  if (!holds_commands) return {};

  // It is never replaced, so that no command meets it before it can be run.
  const std::string bash = join_path(folder, "bash");
  if (text_or_empty(bash, script.size()) != script) TOOLGATE_CHECK(write_file(bash, script));
  if (chmod(bash.c_str(), S_IRWXU) != 0) return fail_errno("cannot prepare " + bash);
  command.environment["PATH"].insert(0, folder + ':');
  command.environment.erase(std::string(hook_variable));
  return {};
}

std::string server_of_geminis_call(Json tool_call) {
  return tool_call["_meta"]["gemini-cli"]["mcp"]["server_name"].text();
}

}  // namespace

AcpDialect gemini_acp() {
  return {"--acp", server_of_geminis_call, stand_in_for_geminis_hook};
}

ShellLine read_geminis_line(const std::string& line, const Environment& /*environment*/) {
  static const RE2 script(R"((?s)shopt -u [a-z ]+; _bgpids_file=[^\n]+\n\(\n  trap [^\n]+ EXIT\n)"
                          R"((.*)\n\)\n__code=\$\?\nexit \$__code)");
  ShellLine read{.runs_alone = true};
  if (!RE2::FullMatch(line, script, &read.text)) read.text = line;
  return read;
}

}  // namespace toolgate::agents

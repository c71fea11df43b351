// Agents' own files: their rules, and the settings that `init` edits.
#include "agents/rules/translation.h"
#include "agents/wiring/settings_edit.h"
#include "tests/fuzz/target.h"
#include "tests/ruleset/world.h"

namespace toolgate {
namespace {

void try_rules(Agent agent, std::string_view text) {
  const auto imported = agents::import_rules(agent, {"rules"}, text);
  if (!imported) {
    require(imported.error().message.starts_with("rules:"), "a refusal names the file");
    return;
  }
  // It throws unless the policy loads.
  const World world(imported->text);
  agents::export_rules(agent, *world.policy());
}

void try_settings(const std::string& path, const std::string& text) {
  if (!agents::SettingsFile::parse(path, text)) return;
  using enum SettingsEdit::Kind;
  const SettingsEdit edits[] = {{set, {"mcp", "a", "command"}, {R"("toolgate")"}},
                                {insert, {"mcp", "a", "args"}, {R"("serve")"}, 0},
                                {insert, {"hooks", "before"}, {R"({"timeout":1})"}},
                                {erase, {"mcp", "a", "args"}, {}, 0},
                                {remove, {"mcp", "a", "url"}}};
  for (const SettingsEdit& edit : edits) {
    const auto edited = agents::edited_settings(path, text, edit);
    require(!edited || agents::SettingsFile::parse(path, *edited), "edited settings can be read");
  }
}

void try_agents_file(std::string_view input) {
  const std::size_t choice = take_choice(input, 6);
  if (choice < 4) try_rules(static_cast<Agent>(choice), input);
  if (choice >= 4) try_settings(choice == 4 ? "settings.json" : "config.toml", std::string(input));
}

}  // namespace

// NOLINTBEGIN(bugprone-suspicious-missing-comma): a seed spans several literals.
FuzzTarget importers_target() {
  return {"importers",
          try_agents_file,
          {"\6"
           R"json({"permissions": {"allow": ["Bash(git log:*)", "mcp__a", "WebFetch(domain:a.org)"],
       /* a */ "deny": ["Read(./.env)", "Edit(//etc/**)", "Bash(rm * -f)"], "ask": ["Agent"],
       "defaultMode": "plan",}})json",
           "\1"
           R"(# a
prefix_rule(pattern = ["git", ["push", 'pull']], decision = "prompt", justification = """b""")
for x in ["a"]:
    prefix_rule(pattern = [x], decision = "forbidden")
)",
           "\2"
           R"([[rule]]
toolName = "run_shell_command"
commandPrefix = ["git"]
decision = "allow"
priority = 5
[[rule]]
mcpName = "a"
toolName = ["b"]
argsPattern = '"path":".*\.env"'
decision = "deny"
priority = 9
)",
           "\3"
           R"({"permission": {"*": "ask", "bash": {"git *": "allow", "git push*": "deny"},
       "read": {"*.env": "deny", "~/a/*": "allow"}, "a_*": "deny"}, "tools": {"edit": false}})",
           "\4"
           R"({"mcp": {"a": {"url": "b", /* c */ "args": ["d", ], }}, "hooks": {"before": []}})",
           "\5"
           R"([mcp.a] # b
url = """c"""
args = [
  'd', # e
]
[[hooks.before]]
f.g = { h = 1979-05-27 }
)"}};
}
// NOLINTEND(bugprone-suspicious-missing-comma)

}  // namespace toolgate

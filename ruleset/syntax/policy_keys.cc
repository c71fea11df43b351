#include "ruleset/syntax/policy_keys.h"

#include <algorithm>

#include "ruleset/engine/presets.h"
#include "ruleset/settings.h"
#include "ruleset/syntax/rule_reader.h"

namespace toolgate::inline ruleset {
namespace {

std::span<const PolicyKey> all_policy_keys() {
  using enum KeyHolds;
  constexpr bool required = true;
  // clang-format off
  static constexpr PolicyKey keys[] = {
      {top, "version", version, "The version of the format: 1."},
      {top, "ask_timeout", duration, "How long a prompt waits, as in \"5m\"."},
      {top, "level", level, "How tight the sandbox is."},
      {top, "builtins", builtin, "The gate's own tools to serve: true, or a list."},
      {top, "servers", servers, "The MCP servers behind the gate, by name."},
      {top, "agents", agents, "Rules that hold for one agent, by name."},
      {top, "users", users, "Rules that hold for one person at a gateway, by name."},
      {top, "groups", groups, "Rules that hold for a group's members at a gateway, by name."},
      {top, "gateway", gateway, "Has `serve --listen` take the tokens of your OpenID provider."},
      {top, "plugins", plugins, "Commands declared as tools, as in [plugins.NAME.TOOL]."},
      {top, "hooks", hooks, "Programs that may refuse or rewrite calls."},
      {top, "sandbox", sandbox, "What sandboxes get, and their limits."},
      {top, "audit", audit, "How much of the trail is kept. Only in your own or the managed policy."},
      {top, "undo", undo, "How many steps are kept for `toolgate undo`."},
      {top, "flow", flow, "Asks before an agent acts on what an outsider wrote."},
      {top, "limit", limit, "How often tools may be called."},
      {top, "credentials", credential, "Secrets that the broker adds to requests."},
      {agent, "tools", section, "Which tools may be used."},
      {agent, "read", section, "Which paths may be read."},
      {agent, "write", section, "Which paths may be written."},
      {agent, "delete", section, "Which paths may be deleted."},
      {agent, "net", section, "Which hosts may be reached, and with which requests."},
      {agent, "exec", exec_section, "Which commands may run."},
      {agent, "push", section, "Which branches git may push."},
      {agent, "rule", rule, "A rule on tools that can look at the arguments."},
      {section, "allow", patterns, "What runs with no prompt, unless an ask or deny also matches."},
      {section, "ask", patterns, "What asks first, unless a deny also matches."},
      {section, "deny", patterns, "What is refused, whatever else matches."},
      {section, "default", verdict, "The verdict where no rule matches."},
      {exec_section, "env", texts, "The variables that a command line may set."},
      {rule, "tool", patterns, "The tools that the rule is about.", required},
      {rule, "when", conditions, "Argument names, each with a test. All must hold."},
      {rule, "verdict", verdict, "What happens to a call that matches.", required},
      {rule, "reason", text, "Shown with the verdict."},
      {rule, "remember", flag, "If false, a call that matches can only be approved once."},
      {rule, "approvers", texts, "Who answers in place of the caller, as in \"group:oncall\"."},
      {servers, "", server, "A server. Its tools are mcp:NAME:TOOL."},
      {server, "command", text, "The program."},
      {server, "args", texts, "The program's arguments."},
      {server, "env", text_table, "A table of variables for it."},
      {server, "cwd", text, "Where it runs; by default the project root."},
      {server, "url", text, "Where a remote server is, in place of a command."},
      {server, "headers", text_table, "A table of HTTP headers to send it."},
      {server, "oauth", oauth, "What a login cannot find out from the server."},
      {server, "prefix", flag, "false keeps the server's own tool names."},
      {server, "preset", preset, "What a well-known server's arguments mean."},
      {server, "effects", server_effects, "What its tools' arguments mean, by tool."},
      {server, "default", verdict, "The verdict on its tools where no rule matches."},
      {server, "read", section, "Which paths this server may read."},
      {server, "write", section, "Which paths this server may write."},
      {server, "delete", section, "Which paths this server may delete."},
      {server, "net", section, "Which hosts this server may reach."},
      {server, "sandbox", flag, "false runs it unconfined."},
      {server, "install_net", texts, "Hosts that it may reach while it starts."},
      {server, "pin", flag, "false lets its tools change with no question."},
      {server, "start_timeout", duration, "How long it may take to start."},
      {server, "call_timeout", duration, "How long a call may go with no progress."},
      {oauth, "client_id", text, "The client's id, or the URL of its metadata document."},
      {oauth, "client_secret", text, "The client's secret, best as ${VARIABLE}."},
      {oauth, "scopes", texts, "The scopes to ask for."},
      {oauth, "callback_port", port, "The loopback port that the browser returns to."},
      {oauth, "redirect_uri", text, "The loopback URL that the client was registered with."},
      {oauth, "issuer", text, "The issuer that the authorization server's metadata must name."},
      {oauth, "per_user", flag, "true gives each person at a gateway a login of their own."},
      {server_effects, "", effects, "What this tool's arguments mean."},
      {effects, "read", texts, "The arguments that name paths that it reads."},
      {effects, "write", texts, "The arguments that name paths that it writes."},
      {effects, "delete", texts, "The arguments that name paths that it deletes."},
      {effects, "net", texts, "The arguments that hold URLs that it reaches."},
      {effects, "exec", texts, "The arguments that hold command lines that it runs."},
      {agents, "", agent, "Rules that hold with --agent NAME."},
      {users, "", agent, "Rules that hold for this person."},
      {groups, "", agent, "Rules that hold for each member."},
      {gateway, "issuer", text, "The URL of your OpenID provider.", required},
      {gateway, "audience", text, "What a token must be for; usually the gateway's URL with /mcp.", required},
      {gateway, "url", text, "The gateway's URL with /mcp, if the audience is another name."},
      {gateway, "user_claim", text, "The claim that names a person; by default \"sub\"."},
      {gateway, "groups_claim", text, "The claim that lists their groups; by default \"groups\"."},
      {gateway, "scopes", texts, "The scopes that clients and the page ask for."},
      {gateway, "client_id", text, "The page's client at the provider."},
      {gateway, "client_secret", text, "That client's secret, best as ${VARIABLE}."},
      {gateway, "webhook", text, "The URL of a chat that is told when a prompt waits."},
      {gateway, "auditors", texts, "Who sees everybody's calls in the page, as in \"group:security\"."},
      {audit, "size", size, "Past this the oldest files go, and a record says so; by default \"256MiB\"."},
      {undo, "enabled", flag, "With false, no step is kept."},
      {undo, "keep", days, "For how long; by default \"7d\"."},
      {undo, "size", size, "Past this the project's oldest steps go; by default \"2GiB\"."},
      {flow, "check", flow_check, "Which outward calls ask after untrusted text: none, those with a target from it, or all."},
      {flow, "untrusted", patterns, "More tools whose results an outsider can write."},
      {flow, "outward", patterns, "More tools that send or change something."},
      {limit, "tool", patterns, "The tools whose calls are counted together.", required},
      {limit, "calls", count, "How many may run.", required},
      {limit, "per", period, R"(Within how long, as in "1h", or "session".)", required},
      {limit, "verdict", limit_verdict, "What happens to a further call; by default it is denied."},
      {hooks, "before", hook, "Runs before each call that was allowed or approved."},
      {hooks, "after", hook, "Runs on each result, before the agent gets it."},
      {hook, "tool", patterns, "The tools that it runs for; by default all."},
      {hook, "command", texts, "The program and its arguments.", required},
      {hook, "timeout", duration, "After this long the call is refused; by default 30s."},
      {sandbox, "env", texts, "The variables to pass into sandboxes."},
      {sandbox, "allow_degraded", capability, "What you accept losing on a machine that cannot enforce it."},
      {sandbox, "limits", limits, "Limits on resources."},
      {sandbox, "publish", ports, "The only ports of a command that this machine may connect to; false for none."},
      {sandbox, "real_dotenv", texts, "The command lines that get the real values of denied dotenv files."},
      {sandbox, "gpu", flag, "true opens the graphics card's devices."},
      {sandbox, "unsandboxed", flag, "false refuses commands that ask to leave the sandbox."},
      {limits, "processes", count, "The most processes."},
      {limits, "open_files", count, "The most open files."},
      {limits, "memory", size, "The most memory, as in \"512MiB\"."},
      {limits, "file_size", size, "The largest file that may be written."},
      {limits, "cpu_time", seconds, "The most processor time, as in \"10m\"."},
      {credential, "host", text, "The one host that gets it.", required},
      {credential, "header", text, "The header that carries it.", required},
      {credential, "value", text, "The header's value, as in \"Bearer ${TOKEN}\".", required},
      {credential, "url_env", text, "A variable that gives programs a base URL, in place of the real one."},
      {credential, "servers", texts, "The only servers that it is added for."},
      {credential, "commands", texts, "The only programs whose command lines it is added for."},
      {plugins, "", plugin_tools, "A plugin. Its tools are plugin:NAME:TOOL."},
      {plugin_tools, "", plugin, "A command that is declared as a tool."},
      {plugin, "description", text, "What the model is told about it."},
      {plugin, "input_schema", json_schema, "The JSON Schema of its arguments."},
      {plugin, "effects", effects, "What its arguments mean."},
      {plugin, "command", texts, "The program and its words; {name} stands for an argument.", required},
      {plugin, "timeout", duration, "How long it may run; by default 10m."},
  };
  // clang-format on
  return keys;
}

}  // namespace

std::vector<PolicyKey> keys_in(KeyHolds table) {
  // Two tables have all the keys of another, and more.
  KeyHolds included = table;
  if (table == KeyHolds::top) included = KeyHolds::agent;
  if (table == KeyHolds::exec_section) included = KeyHolds::section;
  std::vector<PolicyKey> keys;
  for (const PolicyKey& key : all_policy_keys()) {
    if (key.table == table || key.table == included) keys.push_back(key);
  }
  return keys;
}

KeyMeaning meaning_of(std::span<const std::string> path) {
  KeyMeaning meaning;
  for (const std::string& name : path) {
    const std::vector<PolicyKey> keys = keys_in(meaning.holds);
    const auto key = std::ranges::find_if(
        keys, [&](const PolicyKey& each) { return each.name.empty() || each.name == name; });
    if (key == keys.end()) return {.holds = KeyHolds::other};
    meaning = {key->holds, key->about, section_named(key->name).value_or(meaning.kind)};
  }
  return meaning;
}

std::vector<std::string_view> words_for(KeyHolds holds) {
  switch (holds) {
    case KeyHolds::verdict:
      return {name_of(Verdict::allow), name_of(Verdict::ask), name_of(Verdict::deny)};
    case KeyHolds::limit_verdict:
      return {name_of(Verdict::ask), name_of(Verdict::deny)};
    case KeyHolds::flow_check:
      return {flow_check_names.words.begin(), flow_check_names.words.end()};
    case KeyHolds::level:
      return {level_names.words.begin(), level_names.words.end()};
    case KeyHolds::capability:
      return {capability_names.words.begin(), capability_names.words.end()};
    case KeyHolds::builtin:
      return {builtin_tools.begin(), builtin_tools.end()};
    case KeyHolds::preset: {
      std::vector<std::string_view> names;
      for (const Preset& preset : presets()) names.push_back(preset.name);
      return names;
    }
    default:
      return {};
  }
}

}  // namespace toolgate::inline ruleset

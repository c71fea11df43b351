// toolgate serve: the MCP proxy on standard input and output.
#include <unistd.h>

#include "base/files.h"
#include "base/scope_exit.h"
#include "gate/approval/board_files.h"
#include "gate/cli/commands.h"
#include "gate/cli/common.h"
#include "gate/cli/listen.h"
#include "gate/policy/server_command.h"
#include "gate/proxy/agent_session.h"
#include "gate/sandbox/script_door.h"
#include "gate/sandbox/serve_relay.h"
#include "gate/sandbox/session_folder.h"
#include "mcp/stdio_transport.h"
#include "ruleset/glob.h"
#include "ruleset/path.h"

namespace toolgate {
namespace {

// A path that exists is meant as it is written; anything else may be a pattern.
std::string path_patterns(const std::vector<std::string>& paths) {
  std::vector<std::string> patterns;
  for (const std::string& path : paths) {
    const std::string full =
        path.starts_with('~') ? path : normal_path(join_path(real_path(".").value_or("/"), path));
    patterns.push_back(path_exists(full) ? escape_glob(full) : full);
  }
  return json_string_array(patterns);
}

// JSON's strings and lists of strings are TOML too.
std::string policy_of_flags(const std::string& name, const ServeOptions& options) {
  std::string text;
  if (!options.read.empty()) text += format("read.allow = {}\n", path_patterns(options.read));
  if (!options.write.empty()) text += format("write.allow = {}\n", path_patterns(options.write));
  if (!options.net.empty()) text += format("net.allow = {}\n", json_string_array(options.net));
  if (options.no_sandbox) text += "sandbox = false\n";
  if (!options.start_timeout.empty())
    text += format("start_timeout = {}\n", json_quote(options.start_timeout));
  if (!options.call_timeout.empty())
    text += format("call_timeout = {}\n", json_quote(options.call_timeout));
  std::map<std::string, std::string> variables;
  for (const std::string& flag : options.env) {
    const std::size_t equals = flag.find('=');
    variables[flag.substr(0, equals)] =
        equals == std::string::npos ? format("${{{}}}", flag) : flag.substr(equals + 1);
  }
  for (const auto& [variable, value] : variables)
    text += format("env.{} = {}\n", json_quote(variable), json_quote(value));
  for (const std::string& header : options.headers) {
    const std::size_t colon = std::min(header.find(':'), header.size());
    const std::size_t value = std::min(header.find_first_not_of(' ', colon + 1), header.size());
    text += format("headers.{} = {}\n", json_quote(header.substr(0, colon)),
                   json_quote(header.substr(value)));
  }
  return text.empty() ? "" : format("[servers.{}]\n{}", json_quote(name), text);
}

void clear_up_after_killed_gates(const WorkspaceOptions& options) {
  const auto workspace = open_workspace(options);
  if (!workspace) return;
  BoardFolder(workspace->folders.state).sweep();
  SessionFolder::remove_abandoned_in_state(workspace->folders.state);
  SessionFolder::remove_abandoned_beside(workspace->logs);
}

Task<int> serve(AgentSession& session) {
  co_await session.serve();
  co_return 0;
}

}  // namespace

Result<int> serve_command(CommonOptions common, const ServeOptions& options) {
  const bool is_relayed = !take_environment_variable(std::string(relayed_variable)).empty();
  const bool relays = !is_relayed && has_outer_gate();
  if ((is_relayed || relays) && !options.listen.address.empty())
    return fail("--listen cannot be used from a sandbox");
  if (relays) return run_to_end(relay_serve(options.words));

  if (!options.url.empty()) {
    const auto host = parse_web_url(options.url);
    if (!host) return fail("--url: {}", host.error().message);
    if (!options.command.empty()) return fail("serve takes --url or a program after --, not both");
    const std::string name = options.name.empty() ? host->host : options.name;
    common.workspace.wrapped = {name, {}, options.url, policy_of_flags(name, options)};
  } else if (!options.command.empty()) {
    const std::string name =
        options.name.empty() ? default_server_name(options.command) : options.name;
    common.workspace.wrapped = {name, options.command, "", policy_of_flags(name, options)};
  } else if (!options.name.empty() || !policy_of_flags("", options).empty()) {
    return fail(
        "--name, --env, --read, --write, --net and --no-sandbox are for the server after --, as "
        "in: "
        "toolgate serve --name fs -- CMD");
  }
  // At the end, when no agent waits for it.
  const ScopeExit clear_up([&] { clear_up_after_killed_gates(common.workspace); });
  if (!options.listen.address.empty()) return serve_over_http(common.workspace, options.listen);

  auto policy = load_policy(common.workspace);
  TOOLGATE_CHECK(policy);

  mcp::StdioTransport transport(Fd::duplicate(STDIN_FILENO), Fd::duplicate(STDOUT_FILENO));
  transport.keep_pace_with(transport);
  AgentSession session(std::move(*policy), transport,
                       is_relayed ? AgentSession::AsksClient::no : AgentSession::AsksClient::yes);
  return run_until_signal(serve(session), session.shut_down());
}

}  // namespace toolgate

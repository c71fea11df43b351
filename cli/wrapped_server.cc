#include "cli/wrapped_server.h"

#include <map>

#include "base/json.h"
#include "base/net/url.h"
#include "base/os/files.h"
#include "ruleset/engine/path.h"
#include "ruleset/syntax/glob.h"
#include "state/workspace/server_command.h"

namespace toolgate::cli {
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

std::string oauth_line(const std::string& flag) {
  const std::size_t equals = std::min(flag.find('='), flag.size());
  const std::string key = flag.substr(0, equals);
  const std::string value = flag.substr(std::min(equals + 1, flag.size()));
  std::string written = json_quote(value);
  if (key == "scopes") written = json_array({written});
  if (key == "callback_port" && Json::parse(value).value_or(Json()).integer()) written = value;
  return format("oauth.{} = {}\n", json_quote(key), written);
}

// JSON's strings and lists of strings are TOML too.
std::string policy_of_flags(const std::string& name, const WrapOptions& options) {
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
  for (const std::string& flag : options.oauth) text += oauth_line(flag);
  return text.empty() ? "" : format("[servers.{}]\n{}", json_quote(name), text);
}

}  // namespace

Result<std::optional<WrappedServer>> wrapped_server(const WrapOptions& options) {
  std::string name = options.name;
  const bool is_named = !options.url_variable.empty();
  const std::string url = is_named ? format("${{{}}}", options.url_variable) : options.url;
  if (url.empty() && !(options.headers.empty() && options.oauth.empty()))
    return fail("--header, --header-from, --oauth and --oauth-from need --url or --url-from");
  if (options.command.empty() && !options.env_file.empty())
    return fail("--env-file is for the server after --");
  if (!url.empty()) {
    const auto text = is_named ? state::expand_variables(url, own_environment()) : url;
    TOOLGATE_CHECK(text);
    const auto host = parse_web_url(*text);
    if (!host) return fail("--url: {}", host.error().message);
    if (!options.command.empty()) return fail("give --url or a program after --, not both");
    if (name.empty()) name = host->host;
  } else if (!options.command.empty()) {
    if (name.empty()) name = state::default_server_name(options.command);
  } else if (name.empty() && policy_of_flags("", options).empty()) {
    return std::nullopt;
  } else {
    return fail(
        "--name, --env, --read, --write, --net and --no-sandbox are for the server after --, as "
        "in: toolgate serve --name fs -- CMD");
  }
  return WrappedServer{name, options.command, url, policy_of_flags(name, options),
                       options.env_file};
}

}  // namespace toolgate::cli

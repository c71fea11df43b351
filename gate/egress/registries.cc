#include "gate/egress/registries.h"

#include <algorithm>
#include <span>

#include "base/net/url.h"
#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/engine/guards.h"
#include "ruleset/engine/launchers.h"
#include "state/workspace/server_command.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t max_settings_bytes = std::size_t{1} << 20U;

// The first http or https URL after `mark` in each line that has it.
void add_urls_after(std::string_view mark, std::string_view text, std::vector<std::string>& hosts) {
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t start = line.find("http", line.find(mark));
    if (start == std::string_view::npos || line.starts_with('#') || line.starts_with(';')) continue;
    const auto host =
        parse_web_url(line.substr(start, line.find_first_of("\"'> \r", start) - start));
    if (host && std::ranges::count(hosts, host->text()) == 0) hosts.push_back(host->text());
  }
}

std::string file_text(const std::string& path) {
  return text_or_empty(path, max_settings_bytes);
}

// Each client is asked outside the project, whose own settings anybody may have written.
std::vector<std::string> npm_registries(const Environment& environment, const Places& places) {
  std::vector<std::string> hosts;
  add_urls_after(
      "", output_of({{"npm", "config", "get", "registry"}, environment, "/"}).value_or(""), hosts);
  // npm does not tell one whose URL holds a password.
  add_urls_after(hosts.empty() ? "registry" : ":registry",
                 file_text(join_path(places.home, ".npmrc")), hosts);
  return hosts;
}

std::vector<std::string> uv_indexes(const Environment& environment, const Places& places) {
  std::vector<std::string> hosts;
  for (const std::string_view name : {"UV_DEFAULT_INDEX", "UV_INDEX_URL"}) {
    if (const auto set = environment.find(name); set != environment.end())
      add_urls_after("", set->second, hosts);
  }
  if (hosts.empty())
    add_urls_after("url", file_text(join_path(places.home, ".config/uv/uv.toml")), hosts);
  if (!hosts.empty()) return hosts;
  // uv tells its default only in its help.
  add_urls_after("default package index",
                 output_of({{"uvx", "--help"}, environment, "/"}).value_or(""), hosts);
  return hosts;
}

std::vector<std::string> pip_indexes(const Environment& environment) {
  // Without a pip of the system's, Debian has only the wheel that each new environment gets.
  const auto with_pip = [&](std::string_view code) {
    Command python{{"python3", "-I", "-c",
                    format("import glob, runpy, sys; "
                           "sys.path += glob.glob('/usr/share/python-wheels/pip-*.whl'); {}",
                           code)},
                   environment,
                   "/"};
    python.environment["COLUMNS"] = "1000";
    return output_of(python).value_or("");
  };
  // pip tells its index only in its help, and keeps where the default one has its files to itself.
  const std::string help = with_pip(
      "sys.argv[1:] = ['install', '--help']; runpy.run_module('pip', run_name='__main__')");
  std::vector<std::string> hosts;
  add_urls_after("Package Index (default", replace_all(help, ")", " "), hosts);
  const std::string usual = with_pip(
      "from pip._internal.models.index import PyPI as p; print(p.url); "
      "print('files https://' + p.file_storage_domain)");
  std::vector<std::string> usual_hosts;
  add_urls_after("", usual, usual_hosts);
  return !usual_hosts.empty() && hosts == std::vector{usual_hosts.front()} ? usual_hosts : hosts;
}

std::vector<std::string> cargo_registries(const Environment& environment, const Places& places) {
  std::vector<std::string> hosts;
  for (const std::string& folder :
       {place_of(".cargo", places), join_path(places.project, ".cargo")})
    add_urls_after("sparse+", file_text(join_path(folder, "config.toml")), hosts);
  if (!hosts.empty()) return hosts;
  // The first line of this help ends in the domain of the default one.
  const std::string help =
      output_of({{"cargo", "search", "--help"}, environment, "/"}).value_or("");
  const std::string_view domain = split(split(help, '\n').front(), ' ').back();
  if (domain.contains('.') && !domain.ends_with('.') && parse_endpoint(domain))
    hosts.push_back(format("*.{}", domain));
  return hosts;
}

}  // namespace

std::vector<std::string> project_registries(const Places& places) {
  const Environment environment = environment_avoiding(places.project);
  const auto own = [&](std::string_view name) { return join_path(places.project, name); };
  std::vector<std::string> hosts;
  const auto add = [&](const std::vector<std::string>& more) {
    hosts.insert(hosts.end(), more.begin(), more.end());
  };
  if (path_exists(own("package.json"))) {
    add_urls_after("registry", file_text(own(".npmrc")), hosts);
    add_urls_after("registry", file_text(own(".yarnrc")), hosts);
    add_urls_after("npmRegistryServer", file_text(own(".yarnrc.yml")), hosts);
    add(npm_registries(environment, places));
  }
  if (path_exists(own("uv.lock"))) add(uv_indexes(environment, places));
  if (path_exists(own("pyproject.toml")) || path_exists(own("requirements.txt")) ||
      path_exists(own("setup.py"))) {
    add_urls_after("index-url", file_text(own("requirements.txt")), hosts);
    add(pip_indexes(environment));
  }
  if (path_exists(own("Cargo.toml"))) add(cargo_registries(environment, places));
  if (path_exists(own("go.mod"))) {
    const std::string proxies =
        output_of({{"go", "env", "GOPROXY"}, environment, "/"}).value_or("");
    add_urls_after("", replace_all(replace_all(proxies, ",", "\n"), "|", "\n"), hosts);
  }
  std::ranges::sort(hosts);
  hosts.erase(std::ranges::unique(hosts).begin(), hosts.end());
  return hosts;
}

std::vector<std::string> install_hosts(const ServerSettings& server, Level level,
                                       const Places& places) {
  if (level == Level::lockdown || !server.sandboxed) return {};
  if (server.install_net) return *server.install_net;
  std::vector<std::string> words = server.args;
  words.insert(words.begin(), server.command);
  Environment environment = environment_avoiding(places.project);
  for (const auto& [name, value] : server.env) {
    if (name != "PATH")
      environment[name] = state::expand_variables(value, own_environment()).value_or("");
  }
  for (const std::string& word : std::span(words).first(launching_words(words))) {
    if (base_name(word) == "npx") return npm_registries(environment, places);
    if (base_name(word) == "uvx") return uv_indexes(environment, places);
  }
  return {};
}

}  // namespace toolgate::gate

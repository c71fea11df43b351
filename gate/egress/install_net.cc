#include "gate/egress/install_net.h"

#include <algorithm>
#include <span>

#include "base/net/url.h"
#include "base/os/files.h"
#include "base/text.h"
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
  add_urls_after(":registry", file_text(join_path(places.home, ".npmrc")), hosts);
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

}  // namespace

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

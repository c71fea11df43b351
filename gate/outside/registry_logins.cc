#include "gate/outside/registry_logins.h"

#include <algorithm>

#include "base/digest.h"
#include "base/net/web_url.h"
#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/engine/guards.h"
#include "ruleset/engine/path.h"
#include "state/workspace/server_command.h"

namespace toolgate::gate {
namespace {

using Assignments = std::vector<std::pair<std::string, std::string>>;

Assignments assignments_in(const std::string& path) {
  constexpr std::size_t max_bytes = std::size_t{1} << 20U;
  Assignments found;
  for (const std::string text = text_or_empty(path, max_bytes);
       const auto line : split(text, '\n')) {
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos) continue;
    std::string_view value = without_spaces_around(line.substr(equals + 1));
    if (value.size() > 1 && value.front() == value.back() && (value[0] == '"' || value[0] == '\''))
      value = value.substr(1, value.size() - 2);
    found.emplace_back(as_it_looks(without_spaces_around(line.substr(0, equals))),
                       state::expand_variables(value, own_environment()).value_or(""));
  }
  return found;
}

void add_login(const std::string& url, std::string_view scheme, std::vector<std::string> secrets,
               std::vector<RegistryLogin>& logins) {
  const auto place = WebUrl::parse(url);
  if (!place || secrets.front().empty() || visible(secrets.front()) != secrets.front()) return;
  const std::string value = format("{} {}", scheme, secrets.front());
  std::erase(secrets, "");
  logins.push_back(
      {normal_path(place->path()), {place->host, "Authorization", value, std::move(secrets)}});
}

}  // namespace

std::vector<RegistryLogin> registry_logins(const Places& places) {
  std::vector<RegistryLogin> logins;
  for (const auto& [key, value] : assignments_in(join_path(places.home, ".npmrc"))) {
    const std::size_t colon = key.rfind(':');
    if (!key.starts_with("//") || colon == std::string::npos) continue;
    const std::string url = "https:" + key.substr(0, colon);
    if (key.ends_with(":_authToken")) add_login(url, "Bearer", {value}, logins);
    if (key.ends_with(":_auth")) add_login(url, "Basic", {value}, logins);
  }
  constexpr std::string_view scheme = "https://";
  for (const std::string& file : {join_path(place_of(".config", places), "pip/pip.conf"),
                                  join_path(places.home, ".pip/pip.conf")}) {
    for (const auto& [key, value] : assignments_in(file)) {
      const std::size_t at = value.rfind('@', value.find('/', scheme.size()));
      if (!key.ends_with("index-url") || key.starts_with('#') || !value.starts_with(scheme) ||
          at == std::string::npos)
        continue;
      const std::string user = percent_decode(value.substr(scheme.size(), at - scheme.size()));
      // Its files are seldom below its index.
      add_login(format("{}{}", scheme, value.substr(at + 1, value.find('/', at) - at - 1)), "Basic",
                {base64(user), user.substr(user.find(':') + 1)}, logins);
    }
  }
  // The narrowest comes first.
  std::ranges::stable_sort(logins, std::greater(),
                           [](const RegistryLogin& each) { return each.path.size(); });
  return logins;
}

std::string npms_authorities(const Places& places) {
  std::string named;
  for (const auto& [key, value] : assignments_in(join_path(places.home, ".npmrc"))) {
    if (key == "cafile" && !value.empty()) named = absolute_path(value, places.home, places.home);
  }
  return named;
}

}  // namespace toolgate::gate

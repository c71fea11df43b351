#include "agents/sandboxed/preset.h"

#include "base/net/url.h"

namespace toolgate::agents {

std::string ModelFinder::setting(const KeyPath& key) const {
  std::string value;
  for (const SettingsFile& file : settings) value = file.at(key).string().value_or(value);
  return value;
}

bool ModelFinder::is_set(std::string_view variable) const {
  const auto value = environment.find(variable);
  return value != environment.end() && !value->second.empty();
}

std::string ModelFinder::pass(std::string_view variable) {
  if (!is_set(variable)) return "";
  return found.variables.insert(*environment.find(variable)).first->second;
}

Result<> ModelFinder::add(const ModelProvider& provider, std::string url, bool has_login) {
  for (const std::string_view name : provider.key_variables) pass(name);
  if (url.empty()) url = pass(provider.url_variable);
  if (has_login) {
    for (const std::string_view host : provider.login_hosts)
      found.hosts.insert(format("{}:443", host));
  }
  if (url.empty() && provider.host.empty()) return {};
  const auto host = parse_web_url(url.empty() ? format("https://{}", provider.host) : url);
  if (!host) return fail("the agent's base URL is refused: {}", host.error().message);
  found.hosts.insert(host->text());
  return {};
}

}  // namespace toolgate::agents

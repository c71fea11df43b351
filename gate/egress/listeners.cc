#include "gate/egress/listeners.h"

#include <algorithm>

#include "base/net/address.h"
#include "base/secrets.h"
#include "gate/policy/server_command.h"

namespace toolgate {
namespace {

// Each name that a program looks up takes a listener for each.
constexpr std::size_t max_ports = 32;

}  // namespace

std::vector<std::string> secrets_in(const std::string& value) {
  std::vector<std::string> secrets;
  for (std::size_t at = 0; (at = value.find("${", at)) != std::string::npos; ++at) {
    secrets.push_back(environment_variable(value.substr(at + 2, value.find('}', at) - at - 2)));
  }
  if (secrets.empty()) secrets.push_back(value.substr(value.rfind(' ') + 1));
  std::erase_if(secrets, [](const std::string& secret) { return secret.size() < shortest_secret; });
  return secrets;
}

std::vector<ResolvedCredential> resolve_credentials(const Policy& policy) {
  std::vector<ResolvedCredential> resolved;
  for (const Credential& credential : policy.settings().sandbox.credentials) {
    Result<std::string> value = expand_variables(credential.value, own_environment());
    if (value && value->find_first_of("\r\n") != std::string::npos)
      value = fail("its credential holds a line break");
    resolved.push_back({credential.host, credential.header, std::move(value),
                        secrets_in(credential.value), credential.url_env,
                        format("http://127.0.0.1:{}", credential_port(resolved.size()))});
  }
  return resolved;
}

Doors doors_for(const Policy& policy, const std::string& server,
                const std::vector<std::string>& install_hosts) {
  Doors doors{.ports = {80, 443}, .credentials = resolve_credentials(policy)};
  const auto add = [&](std::string_view pattern, bool may_pass) {
    const std::size_t colon = pattern.rfind(':');
    const auto port = parse_port(colon == std::string_view::npos ? "" : pattern.substr(colon + 1));
    if (!port) return;
    if (doors.ports.size() < max_ports) doors.ports.insert(*port);
    // A port that led both ways would lead in a circle.
    const bool is_published = server.empty() && policy.settings().sandbox.publish.contains(*port);
    const auto host = parse_endpoint(pattern);
    if (!host || !may_pass || is_published || locality_of(host->host) != Locality::loopback) return;
    doors.forwarded.push_back({is_address(host->host) ? host->host : "localhost", host->port});
  };
  for (const std::string& pattern : install_hosts) add(pattern, true);
  for (const ListedRule& rule : policy.rules()) {
    if (rule.kind != EffectKind::net || !rule.holds_for(server)) continue;
    add(rule.pattern, rule.loosens() || (rule.trusted && rule.verdict == Verdict::ask));
  }
  return doors;
}

}  // namespace toolgate

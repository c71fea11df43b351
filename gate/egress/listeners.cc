#include "gate/egress/listeners.h"

#include <algorithm>

#include "base/net/address.h"
#include "base/secrets.h"
#include "gate/broker_credentials.h"
#include "ruleset/syntax/request_pattern.h"

namespace toolgate::gate {
namespace {

// Each name that a program looks up takes a listener for each.
constexpr std::size_t max_ports = 32;

}  // namespace

sandbox::Listeners listeners_for(const Policy& policy, const std::string& server,
                                 const std::vector<std::string>& install_hosts) {
  sandbox::Listeners wanted{.ports = {80, 443}, .credentials = credentials_of(policy, server)};
  const auto add = [&](std::string_view pattern, bool may_pass) {
    const std::size_t colon = pattern.rfind(':');
    const auto port = parse_port(colon == std::string_view::npos ? "" : pattern.substr(colon + 1));
    if (!port) return;
    if (wanted.ports.size() < max_ports) wanted.ports.insert(*port);
    // A port that led both ways would lead in a circle.
    const auto& published = policy.settings().sandbox.publish;
    const bool is_published = server.empty() && published && published->contains(*port);
    const auto host = parse_endpoint(pattern);
    if (!host || !may_pass || is_published || locality_of(host->host) != Locality::loopback) return;
    wanted.forwarded.push_back({is_address(host->host) ? host->host : "localhost", host->port});
  };
  for (const std::string& pattern : install_hosts) add(pattern, true);
  for (const ListedRule& rule : policy.rules()) {
    if (rule.kind != EffectKind::net || !rule.holds_for(server)) continue;
    add(parts_of_host_pattern(rule.pattern).host,
        rule.loosens() || (rule.trusted && rule.verdict == Verdict::ask));
  }
  return wanted;
}

}  // namespace toolgate::gate

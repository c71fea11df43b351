#include "gate/flow/straying_secrets.h"

#include <algorithm>

#include "gate/broker_credentials.h"

namespace toolgate::gate {

std::optional<JudgedEffect> if_secret_strays(const Call& call, const Decision& decision,
                                             const Secrets& secrets) {
  if (secrets.empty() || std::holds_alternative<FromProgram>(call.origin) ||
      std::holds_alternative<FromSandbox>(call.origin) ||
      call.identity.text() == sampling_identity ||
      (call.server.empty() && std::ranges::none_of(decision.effects, reaches_out)))
    return std::nullopt;
  const std::string& raw = call.arguments_text;
  const std::string unescaped = raw.contains("\\u") ? canonical_json(call.arguments()) : "";
  const auto strays_to = [&](const std::string& home) {
    return secrets.would_stray_in(unescaped.empty() ? raw : unescaped, {home});
  };
  if (!call.server.empty() && strays_to(home_of_server(call.server)))
    return straying_secret(call.identity.text());
  for (const JudgedEffect& effect : decision.effects) {
    // A request's own effect has a space, and follows that of its host.
    if (reaches_out(effect) && !effect.target.contains(' ') && strays_to(effect.target))
      return straying_secret(effect.target);
  }
  return std::nullopt;
}

}  // namespace toolgate::gate

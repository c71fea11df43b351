#include "gate/broker_credentials.h"

#include "base/secrets.h"
#include "base/text.h"
#include "sandbox/plan.h"
#include "state/workspace/server_command.h"

namespace toolgate::gate {

std::vector<std::string> secrets_in(const std::string& value) {
  std::vector<std::string> secrets;
  for (std::size_t at = 0; (at = value.find("${", at)) != std::string::npos; ++at) {
    secrets.push_back(environment_variable(value.substr(at + 2, value.find('}', at) - at - 2)));
  }
  if (secrets.empty()) secrets.push_back(value.substr(value.rfind(' ') + 1));
  std::erase_if(secrets, [](const std::string& secret) { return secret.size() < shortest_secret; });
  return secrets;
}

std::vector<sandbox::ResolvedCredential> resolve_credentials(const Policy& policy) {
  std::vector<sandbox::ResolvedCredential> resolved;
  for (const Credential& credential : policy.settings().sandbox.credentials) {
    Result<std::string> value = state::expand_variables(credential.value, own_environment());
    if (value && value->find_first_of("\r\n") != std::string::npos)
      value = fail("its credential holds a line break");
    resolved.push_back({credential.host, credential.header, std::move(value),
                        secrets_in(credential.value), credential.url_env,
                        format("http://127.0.0.1:{}", sandbox::credential_port(resolved.size()))});
  }
  return resolved;
}

}  // namespace toolgate::gate

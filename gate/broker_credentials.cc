#include "gate/broker_credentials.h"

#include <algorithm>

#include "base/digest.h"
#include "base/os/files.h"
#include "base/secrets.h"
#include "base/text.h"
#include "sandbox/plan.h"
#include "state/workspace/server_command.h"

namespace toolgate::gate {

namespace {

std::vector<std::string> variables_in(const std::string& value) {
  std::vector<std::string> names;
  for (std::size_t at = 0; (at = value.find("${", at)) != std::string::npos; ++at)
    names.push_back(value.substr(at + 2, value.find('}', at) - at - 2));
  return names;
}

// It cannot be guessed, since for some credentials it is all that tells one command from another.
std::string placeholder_of(const Credential& credential) {
  static const std::string salt = random_hex(16);
  return "toolgate-placeholder-" + sha256({salt, credential.value}).substr(0, 24);
}

}  // namespace

std::vector<std::string> secrets_in(const std::string& value) {
  std::vector<std::string> secrets = mapped(variables_in(value), environment_variable);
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
    resolved.push_back(
        {credential.host, credential.header, std::move(value), secrets_in(credential.value),
         credential.url_env,
         credential.url_env.empty()
             ? ""
             : format("http://127.0.0.1:{}", sandbox::credential_port(resolved.size()))});
  }
  return resolved;
}

std::vector<sandbox::ResolvedCredential> credentials_of(const Policy& policy,
                                                        std::string_view server) {
  std::vector<sandbox::ResolvedCredential> resolved = resolve_credentials(policy);
  for (std::size_t at = 0; const Credential& credential : policy.settings().sandbox.credentials) {
    if (server.empty() && !credential.commands.empty())
      resolved[at].placeholder = placeholder_of(credential);
    if (!credential.is_for(server)) resolved[at] = {};
    ++at;
  }
  return resolved;
}

Environment placeholders_for(const Policy& policy, std::string_view server,
                             const std::set<std::string>& programs) {
  Environment variables;
  for (const Credential& credential : policy.settings().sandbox.credentials) {
    const auto is_named = [&](const std::string& program) {
      return std::ranges::count(credential.commands, base_name(program)) > 0;
    };
    if (!credential.url_env.empty() || !credential.is_for(server) ||
        (server.empty() && !credential.commands.empty() &&
         std::ranges::none_of(programs, is_named)))
      continue;
    for (const std::string& name : variables_in(credential.value))
      variables[name] = placeholder_of(credential);
  }
  return variables;
}

}  // namespace toolgate::gate

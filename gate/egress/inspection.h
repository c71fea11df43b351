// Judges the single requests and the pushes of one sandbox, and knows what is added to them.
#pragma once

#include <map>

#include "gate/outside/registry_logins.h"
#include "gate/outside/users_git.h"
#include "gate/session/session.h"
#include "sandbox/broker/admission.h"

namespace toolgate::gate {

// Whether the broker may end TLS for any host, apart from git's transfers.
bool inspects_some_host(const Policy& policy);

class Inspection final : public sandbox::Inspector {
 public:
  using Report = std::function<void(const std::string& failure)>;

  Inspection(Session& session, std::string server, Report report)
      : session_(session), server_(std::move(server)), report_(std::move(report)) {}

  bool adds_to(const Endpoint& host) const;
  Task<Result<sandbox::ResolvedCredential>> ghs_login(Endpoint host);

  Task<Result<>> admit_request(const sandbox::Route& route, std::string method, std::string path,
                               bool only_reads) override;
  Task<Result<>> admit_push(std::string remote, std::vector<sandbox::RefUpdate> updates) override;
  std::size_t secret_span() const override { return session_.gate.secrets().longest_spelling(); }
  Task<Result<>> admit_text(const sandbox::Route& route, std::string_view text,
                            bool is_login) override;
  std::optional<sandbox::ResolvedCredential> credential_for(const sandbox::Route& route,
                                                            const HttpHead& request) override;
  Task<std::optional<sandbox::ResolvedCredential>> login_for(WebUrl url, bool is_repository,
                                                             bool was_refused) override;
  Task<std::string> gits_authorities(std::string origin) override;

 private:
  Task<Result<>> clear(Call call);
  sandbox::ResolvedCredential learnt(sandbox::ResolvedCredential credential);

  Session& session_;
  std::string server_;
  Report report_;
  UsersGit git_{session_.info.project};
  std::vector<RegistryLogin> registries_ = registry_logins(session_.gate.policy()->places());
  std::map<std::string, sandbox::ResolvedCredential> repositories_;  // By URL.
};

}  // namespace toolgate::gate

// What the broker asks of the gate. It reaches no host but by a route that it was given.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/async/future.h"
#include "base/net/url.h"
#include "base/net/web_url.h"
#include "base/result.h"
#include "sandbox/broker/credential.h"
#include "sandbox/broker/pushes.h"

namespace toolgate::sandbox {

// Each failure's text holds one of these, for programs to tell them apart.
inline constexpr std::string_view network_denied = "NETWORK_DENIED";
inline constexpr std::string_view network_locked = "NETWORK_LOCKED";
inline constexpr std::string_view network_unavailable = "NETWORK_UNAVAILABLE";

struct Route;

// What the broker asks about single requests, on a route that is inspected or that git uses.
class Inspector {
 public:
  // Both may wait for a person. A refusal has been reported already.
  virtual Task<Result<>> admit_request(const Route& route, std::string method, std::string path,
                                       bool only_reads) = 0;
  virtual Task<Result<>> admit_push(std::string remote, std::vector<RefUpdate> updates) = 0;

  // How many bytes a known secret may take up. Zero if there is none to look for.
  virtual std::size_t secret_span() const = 0;
  // Refuses a part of a request that carries a secret which is not for this host. With `is_login`
  // it is a header such as Authorization.
  virtual Task<Result<>> admit_text(const Route& route, std::string_view text, bool is_login) = 0;

  // To be added to this request, on its way over TLS.
  virtual std::optional<ResolvedCredential> credential_for(const Route& route,
                                                           const HttpHead& request) = 0;
  // The user's own, for a request that only reads or that is git's. With `was_refused`, the host
  // has just turned the request away, and one is looked for anew.
  virtual Task<std::optional<ResolvedCredential>> login_for(WebUrl url, bool is_repository,
                                                            bool was_refused) = 0;
  // A file of further authorities that the user's git trusts there, or nothing.
  virtual Task<std::string> gits_authorities(std::string origin) = 0;

 protected:
  ~Inspector() = default;
};

// Leave to reach one host, shared by its open connections.
struct Route {
  Endpoint host;
  std::vector<std::string>
      addresses;  // The ones that were judged. None if its name is unknown here.
  Inspector* inspector = nullptr;
  bool is_inspected = false;                // Then nothing passes but HTTP, request by request.
  bool needs_no_rule = false;               // It is open for an install, or for an agent's model.
  std::optional<ResolvedCredential> login;  // A program's own, which a person agreed to.
  bool is_revoked = false;
  Condition revocation;
};

using RoutePtr = std::shared_ptr<Route>;

class Admission {
 public:
  // It may wait for a person. A refusal has been reported already.
  virtual Task<Result<RoutePtr>> admit(Endpoint host) = 0;

  // The same, for gh, whose requests then get the user's login.
  virtual Task<Result<RoutePtr>> admit_gh(Endpoint host) = 0;

  // Whether `admit` would refuse without asking.
  virtual bool is_denied(const Endpoint& host) = 0;

  // The gate's own lookup, for the user's proxy.
  virtual Task<std::vector<std::string>> resolve(std::string name) = 0;

  // To the model or the terminal, since most programs only say that a connection failed.
  virtual void report(const std::string& failure) = 0;

 protected:
  ~Admission() = default;
};

}  // namespace toolgate::sandbox

// What the broker asks of the gate. It reaches no host but by a route that it was given.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/async/future.h"
#include "base/net/url.h"
#include "base/result.h"

namespace toolgate::sandbox {

// Each failure's text holds one of these, for programs to tell them apart.
inline constexpr std::string_view network_denied = "NETWORK_DENIED";
inline constexpr std::string_view network_locked = "NETWORK_LOCKED";
inline constexpr std::string_view network_unavailable = "NETWORK_UNAVAILABLE";

// Leave to reach one host, shared by its open connections.
struct Route {
  Endpoint host;
  std::vector<std::string>
      addresses;  // The ones that were judged. None if its name is unknown here.
  bool is_revoked = false;
  Condition revocation;
};

using RoutePtr = std::shared_ptr<Route>;

class Admission {
 public:
  // It may wait for a person. A refusal has been reported already.
  virtual Task<Result<RoutePtr>> admit(Endpoint host) = 0;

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

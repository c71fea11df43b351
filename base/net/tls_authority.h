// A certificate authority whose key lives in this process's memory alone.
#pragma once

#include <memory>
#include <string>

#include "base/net/tls.h"

namespace toolgate::inline base {

class TlsAuthority {
 public:
  // It is made on first use, which takes milliseconds. Any thread may call this.
  static const Result<TlsAuthority>& of_process();

  const std::string& certificate() const { return certificate_; }  // In PEM.

  // One that proves to be `host`, a name or an address. Only for the event loop.
  Result<TlsServer> server_for(const std::string& host) const;

 private:
  struct State;

  static Result<TlsAuthority> make();

  std::string certificate_;
  std::shared_ptr<State> state_;
};

}  // namespace toolgate::inline base

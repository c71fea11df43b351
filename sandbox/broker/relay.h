// What the broker does with one connection from a sandbox, by the door that it came through.
#pragma once

#include <string>

#include "sandbox/broker/admission.h"
#include "sandbox/broker/connection.h"

namespace toolgate {

struct ResolvedCredential {
  Endpoint host;
  std::string header;
  Result<std::string> value;  // An error if a variable in it is unset.

  // The part to keep secret: "Bearer" is none.
  std::string token() const { return value ? value->substr(value->rfind(' ') + 1) : ""; }
};

// HTTP, CONNECT or SOCKS5, told apart by the first byte.
Task<> relay_for_proxy_client(Connection client, Admission& admission);

// For a connection that names its host by the address that it dialled.
Task<> relay_to_host(Connection client, Endpoint host, Admission& admission);

// Plain HTTP in; out over TLS, with the header added.
Task<> relay_with_credential(Connection client, ResolvedCredential credential,
                             Admission& admission);

}  // namespace toolgate

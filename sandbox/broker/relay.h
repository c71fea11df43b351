// What the broker does with one connection from a sandbox, by the door that it came through.
#pragma once

#include "base/net/connection.h"
#include "sandbox/broker/requests.h"

namespace toolgate::sandbox {

// HTTP, CONNECT or SOCKS5, told apart by the first byte.
Task<> relay_for_proxy_client(Connection client, Admission& admission, Opener opener = Opener::any);

// For a connection that names its host by the address that it dialled.
Task<> relay_to_host(Connection client, Endpoint host, Admission& admission,
                     Opener opener = Opener::any);

// gh sends plain HTTP to its socket, for whatever host it means to reach over TLS.
Task<> relay_for_gh(Connection client, Admission& admission);

// Plain HTTP in; out over TLS, with the header added.
Task<> relay_with_credential(Connection client, ResolvedCredential credential,
                             Admission& admission);

}  // namespace toolgate::sandbox

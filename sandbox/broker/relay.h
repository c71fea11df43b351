// What the broker does with one connection from a sandbox, by the door that it came through.
#pragma once

#include "base/net/connection.h"
#include "sandbox/broker/admission.h"
#include "sandbox/broker/credential.h"

namespace toolgate::sandbox {

// HTTP, CONNECT or SOCKS5, told apart by the first byte.
Task<> relay_for_proxy_client(Connection client, Admission& admission);

// For a connection that names its host by the address that it dialled.
Task<> relay_to_host(Connection client, Endpoint host, Admission& admission);

// Plain HTTP in; out over TLS, with the header added.
Task<> relay_with_credential(Connection client, ResolvedCredential credential,
                             Admission& admission);

}  // namespace toolgate::sandbox

// TCP and UDP sockets by numeric address. Nothing here looks a name up.
#pragma once

#include "base/async/event_loop.h"
#include "base/net/url.h"
#include "base/os/fd.h"
#include "base/result.h"

namespace toolgate::inline base {

enum class Protocol : std::uint8_t { tcp, udp };

int family_of(const Endpoint& address);

// In the caller's own network namespace. Invalid on failure, with errno set.
Fd new_socket(int family, Protocol protocol);

// For TCP it also listens.
Result<Fd> bind_to(Fd socket, const Endpoint& address, Protocol protocol);

// Whether something listens where `localhost` leads. `socket_of` gives a TCP socket of a family, in
// the network that is meant. Nothing is dialled, and a port that only root may take counts as free.
bool is_port_in_use(std::uint16_t port, const std::function<Fd(int family)>& socket_of = nullptr);

// One that is a number, such as SO_TYPE. 0 on failure.
int option_of(const Fd& socket, int option);

// The one that the kernel chose, if port 0 was asked for.
std::uint16_t port_of(const Fd& socket);
// Empty unless it is connected over IPv4 or IPv6. Only an IPv4 peer has its host.
Endpoint peer_of(const Fd& socket);

// For a socket that is about to connect: has the kernel choose its own port now. 0 on failure.
std::uint16_t take_any_port(const Fd& socket);

// As `connect` does, but without waiting. Gives the error's number, or 0.
int begin_connecting(const Fd& socket, const Endpoint& address);

Task<Result<Fd>> connect_to(Fd socket, Endpoint address);
// Tries the addresses in turn.
Task<Result<Fd>> connect_to_any(const std::vector<std::string>& addresses, std::uint16_t port);
Task<Fd> accept_from(Stream& listener);

// Answers each datagram with what `answer` makes of it, unless that is empty. Never ends.
Task<> serve_datagrams(Fd socket, std::function<std::string(std::string_view)> answer);

}  // namespace toolgate::inline base

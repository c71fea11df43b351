#include "base/net/sockets.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace toolgate::inline base {
namespace {

constexpr Duration connect_timeout = std::chrono::seconds(10);

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
};

// One that is not numeric has no family, which the kernel refuses.
SocketAddress socket_address(const Endpoint& endpoint) {
  SocketAddress address;
  const std::string& host = endpoint.host;
  if (family_of(endpoint) == AF_INET6) {
    auto* v6 = reinterpret_cast<sockaddr_in6*>(address.get());
    v6->sin6_port = htons(endpoint.port);
    if (inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &v6->sin6_addr) == 1)
      v6->sin6_family = AF_INET6;
  } else {
    auto* v4 = reinterpret_cast<sockaddr_in*>(address.get());
    v4->sin_port = htons(endpoint.port);
    if (inet_pton(AF_INET, host.c_str(), &v4->sin_addr) == 1) v4->sin_family = AF_INET;
  }
  if (address.storage.ss_family == AF_UNSPEC) address.size = 0;
  return address;
}

void turn_on(const Fd& socket, int level, int option) {
  const int on = 1;
  setsockopt(socket.get(), level, option, &on, sizeof on);
}

}  // namespace

int family_of(const Endpoint& address) {
  return address.host.starts_with('[') ? AF_INET6 : AF_INET;
}

Fd new_socket(int family, Protocol protocol) {
  return Fd(socket(
      family, (protocol == Protocol::tcp ? SOCK_STREAM : SOCK_DGRAM) | SOCK_CLOEXEC | SOCK_NONBLOCK,
      0));
}

Result<Fd> bind_to(Fd socket, const Endpoint& address, Protocol protocol) {
  SocketAddress place = socket_address(address);
  if (protocol == Protocol::tcp) turn_on(socket, SOL_SOCKET, SO_REUSEADDR);
  if (bind(socket.get(), place.get(), place.size) != 0 ||
      (protocol == Protocol::tcp && listen(socket.get(), SOMAXCONN) != 0)) {
    return fail_errno(format("cannot listen on {}:{}", address.host, address.port));
  }
  return socket;
}

bool is_port_in_use(std::uint16_t port, const std::function<Fd(int family)>& socket_of) {
  return std::ranges::any_of(std::array{"127.0.0.1", "[::1]"}, [&](const char* loopback) {
    const Endpoint address{loopback, port};
    const Fd probe =
        socket_of ? socket_of(family_of(address)) : new_socket(family_of(address), Protocol::tcp);
    SocketAddress place = socket_address(address);
    turn_on(probe, SOL_SOCKET, SO_REUSEADDR);
    return bind(probe.get(), place.get(), place.size) != 0 && errno == EADDRINUSE;
  });
}

int option_of(const Fd& socket, int option) {
  int value = 0;
  socklen_t size = sizeof value;
  getsockopt(socket.get(), SOL_SOCKET, option, &value, &size);
  return value;
}

std::uint16_t port_of(const Fd& socket) {
  SocketAddress place;
  getsockname(socket.get(), place.get(), &place.size);
  return ntohs(reinterpret_cast<sockaddr_in*>(place.get())->sin_port);  // IPv6 has it there too.
}

Endpoint peer_of(const Fd& socket) {
  SocketAddress place;
  getpeername(socket.get(), place.get(), &place.size);
  const auto* peer = reinterpret_cast<sockaddr_in*>(place.get());
  if (peer->sin_family != AF_INET && peer->sin_family != AF_INET6) return {};
  std::array<char, INET_ADDRSTRLEN> host{};
  if (peer->sin_family == AF_INET) inet_ntop(AF_INET, &peer->sin_addr, host.data(), host.size());
  return {host.data(), ntohs(peer->sin_port)};
}

std::uint16_t take_any_port(const Fd& socket) {
  SocketAddress place;  // Until it is bound: its family, with any address and port 0.
  if (getsockname(socket.get(), place.get(), &place.size) != 0) return 0;
  std::ignore = bind(socket.get(), place.get(), place.size);
  return port_of(socket);
}

int begin_connecting(const Fd& socket, const Endpoint& address) {
  SocketAddress place = socket_address(address);
  const int flags = fcntl(socket.get(), F_GETFL);
  const bool blocks = (flags & O_NONBLOCK) == 0;
  if (blocks) fcntl(socket.get(), F_SETFL, flags | O_NONBLOCK);
  const int error = connect(socket.get(), place.get(), place.size) == 0 ? 0 : errno;
  if (blocks) fcntl(socket.get(), F_SETFL, flags);
  return error;
}

Task<Result<Fd>> connect_to(Fd socket, Endpoint address) {
  int error = begin_connecting(socket, address);
  if (Fd copy = Fd::duplicate(socket.get()); error == EINPROGRESS && copy) {
    Stream pending(std::move(copy));
    co_await pending.writable();
    socklen_t size = sizeof error;
    getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  }
  errno = error;
  if (error != 0)
    co_return fail_errno(format("cannot connect to {}:{}", address.host, address.port));
  turn_on(socket, IPPROTO_TCP, TCP_NODELAY);
  co_return socket;
}

Task<Result<Fd>> connect_to_any(const std::vector<std::string>& addresses, std::uint16_t port) {
  Result<Fd> outcome = fail("its name is not known");
  for (const std::string& host : addresses) {
    const Endpoint address{host, port};
    Fd socket = new_socket(family_of(address), Protocol::tcp);
    if (!socket) {
      outcome = fail_errno("cannot make a socket");
      continue;
    }
    auto attempt = co_await within(connect_timeout, connect_to(std::move(socket), address));
    outcome = attempt ? std::move(*attempt) : fail("{} does not answer", host);
    if (outcome) break;
  }
  co_return outcome;
}

Task<Fd> accept_from(Stream& listener) {
  while (true) {
    co_await listener.readable();
    if (Fd client(accept4(listener.fd(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)); client) {
      turn_on(client, IPPROTO_TCP, TCP_NODELAY);
      co_return client;
    }
    // Out of descriptors, the listener stays readable.
    if (errno == EMFILE || errno == ENFILE) co_await sleep_for(std::chrono::milliseconds(100));
  }
}

Task<> serve_datagrams(Fd socket, std::function<std::string(std::string_view)> answer) {
  Stream stream(std::move(socket));
  std::array<char, 1500> datagram{};
  while (true) {
    co_await stream.readable();
    SocketAddress sender;
    const ssize_t size =
        recvfrom(stream.fd(), datagram.data(), datagram.size(), 0, sender.get(), &sender.size);
    if (size <= 0) continue;
    const std::string reply = answer({datagram.data(), static_cast<std::size_t>(size)});
    if (!reply.empty())
      sendto(stream.fd(), reply.data(), reply.size(), 0, sender.get(), sender.size);
  }
}

}  // namespace toolgate::inline base

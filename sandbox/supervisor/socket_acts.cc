#include "sandbox/supervisor/socket_acts.h"

#include <arpa/inet.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>

#include "base/net/sockets.h"
#include "sandbox/supervisor/file_acts.h"

namespace toolgate::sandbox {
namespace {

constexpr unsigned long open_bound_file =
    0x89E0;  // SIOCUNIXFILE, whose header clashes with libc's.

template <typename Address>
Address address_in(std::string_view bytes) {
  Address address{};
  bytes = bytes.substr(0, sizeof address);
  std::memcpy(&address, bytes.data(), bytes.size());
  return address;
}

}  // namespace

std::optional<Endpoint> endpoint_in(std::string_view address) {
  const auto v4 = address_in<sockaddr_in>(address);
  const auto v6 = address_in<sockaddr_in6>(address);
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (v4.sin_family == AF_INET) inet_ntop(AF_INET, &v4.sin_addr, text.data(), text.size());
  if (v4.sin_family == AF_INET6) inet_ntop(AF_INET6, &v6.sin6_addr, text.data(), text.size());
  std::string host = text.data();
  if (host.empty()) return std::nullopt;
  if (host.starts_with("::ffff:") && host.contains('.')) host.erase(0, host.rfind(':') + 1);
  if (host == "0.0.0.0") host = "127.0.0.1";
  if (host == "::") host = "::1";
  return Endpoint{host.contains(':') ? format("[{}]", host) : host, ntohs(v4.sin_port)};
}

bool is_localhost(const Endpoint& address) {
  return address.port != 0 && (address.host == "127.0.0.1" || address.host == "[::1]");
}

bool is_gits_transport(Paused& paused) {
  return paused.name().starts_with("git-remote-http");
}

Outcome SocketActs::perform(const Act& act) {
  if (act.deed == Deed::listen) return listen(act);
  return address_in<sockaddr>(act.bytes).sa_family == AF_UNIX ? connect_to_path(act)
                                                              : connect_to_port(act);
}

Outcome SocketActs::listen(const Act& act) {
  const Fd socket = paused_.borrow(act.at.descriptor);
  std::array<char, sizeof(sockaddr_storage)> bytes{};
  socklen_t size = bytes.size();
  if (getsockname(socket.get(), reinterpret_cast<sockaddr*>(bytes.data()), &size) != 0)
    return GoOn();
  const std::string_view address(bytes.data(), bytes.size());
  if (const auto place = endpoint_in(address); place && is_localhost(*place)) {
    own_ports_.insert(place->port);
    return PortUse{PortUse::Kind::listen, *place};
  }
  if (address_in<sockaddr>(address).sa_family != AF_UNIX) return GoOn();
  // By the socket and not by its name, which could be made to lead to one of the host's.
  if (const Fd file(ioctl(socket.get(), open_bound_file)); file) shared_.add(status_of(file), this);
  return GoOn();
}

Outcome SocketActs::connect_to_port(const Act& act) {
  const Endpoint address = endpoint_in(act.bytes).value_or(Endpoint());
  if (!is_localhost(address) || own_ports_.contains(address.port)) return GoOn();
  const bool is_hosts = address.port != proxy_port && is_port_in_use(address.port);
  if (!is_hosts && address.port != proxy_port) return GoOn();
  const bool is_git = is_gits_transport(paused_);
  if (!is_hosts && !is_git) return GoOn();
  const Fd socket = paused_.borrow(act.at.descriptor);
  if (option_of(socket, SO_TYPE) != SOCK_STREAM) return GoOn();
  return PortUse{PortUse::Kind::connect, address, is_hosts, is_git,
                 is_git ? take_any_port(socket) : std::uint16_t{0}};
}

Outcome SocketActs::connect_to_path(const Act& act) {
  auto address = address_in<sockaddr_un>(act.bytes);
  const std::string path(std::begin(address.sun_path), std::ranges::find(address.sun_path, '\0'));
  if (path.empty() || !shared_.has_files()) return GoOn();
  const auto place = places_.find(paused_, {.path = path}, LastLink::followed);
  if (!place || !place->has_type(S_IFSOCK)) return GoOn();
  const Fd file = open_plainly(place->folder.get(), place->name, O_PATH | O_NOFOLLOW);
  if (!file || !shared_.is_of_another(status_of(file), this)) return GoOn();

  const Fd socket = paused_.borrow(act.at.descriptor);
  const int flags = fcntl(socket.get(), F_GETFL);
  if (flags < 0) return GoOn();
  address = {.sun_family = AF_UNIX};
  file.way().copy(static_cast<char*>(address.sun_path), sizeof address.sun_path - 1);
  // The supervisor must not wait for room in the queue.
  fcntl(socket.get(), F_SETFL, flags | O_NONBLOCK);
  const int error =
      error_of(connect(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address));
  fcntl(socket.get(), F_SETFL, flags);
  if (error == EAGAIN && (flags & O_NONBLOCK) == 0) return NoReaderYet();
  return Done{error};
}

}  // namespace toolgate::sandbox

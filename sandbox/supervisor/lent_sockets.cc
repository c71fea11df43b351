#include "sandbox/supervisor/lent_sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/net/port_listeners.h"
#include "base/net/sockets.h"
#include "sandbox/supervisor/socket_acts.h"

namespace toolgate::sandbox {
namespace {

constexpr std::size_t most_unused = 1024;

int option_of(const Fd& socket, int level, int option) {
  int value = 0;
  socklen_t size = sizeof value;
  getsockopt(socket.get(), level, option, &value, &size);
  return value;
}

bool has_begun_connecting(const Fd& socket) {
  tcp_info about{};
  socklen_t size = sizeof about;
  return getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &about, &size) == 0 &&
         about.tcpi_state != TCP_CLOSE;
}

Endpoint loopback_for(const Fd& socket, std::uint16_t port) {
  const bool is_v6 = option_of(socket, SOL_SOCKET, SO_DOMAIN) == AF_INET6;
  return {is_v6 ? "[::ffff:127.0.0.1]" : "127.0.0.1", port};
}

}  // namespace

Outcome LentSockets::make(const Act& act) {
  const int family = act.at.descriptor;
  if (family != AF_INET && family != AF_INET6) return GoOn();
  constexpr unsigned type_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;
  if ((act.flags & ~type_flags) != SOCK_STREAM) return Done{EACCES};
  if (act.value != 0 && act.value != IPPROTO_TCP) return Done{EPROTONOSUPPORT};
  Fd made(socket(family, static_cast<int>(act.flags | SOCK_CLOEXEC), IPPROTO_TCP));
  struct stat status{};
  if (!made || setsockopt(made.get(), SOL_SOCKET, SO_BINDTODEVICE, "lo", sizeof "lo") != 0 ||
      fstat(made.get(), &status) != 0)
    return Done{errno};
  if (unused_.size() == most_unused) unused_.erase(unused_.begin());
  unused_[status.st_ino] = Fd::duplicate(made.get());
  return Opened{.file = std::move(made), .closes_on_exec = (act.flags & SOCK_CLOEXEC) != 0};
}

// The copy would hold the port after the program has closed its own.
void LentSockets::note_bind(const Act& act) {
  unused_.erase(inode_of(act));
}

void LentSockets::note_listen(const Act& act) {
  note_bind(act);
  shared_.add_listener(inode_of(act));
}

Outcome LentSockets::connect(const Act& act, const Endpoint& address) {
  const Fd socket = socket_of(act);
  if (!socket) return Done{errno == EBADF ? EBADF : EACCES};
  // Nothing listens on port 0, so this only tells how the earlier try stands.
  if (has_begun_connecting(socket)) return dial(act, socket, loopback_for(socket, 0));
  if (!is_localhost(address) && !address.host.starts_with("127.")) return Done{ENETUNREACH};

  bool is_hosts = false;
  if (is_localhost(address)) {
    const auto listeners = listeners_on(address.port);
    const auto is_own = std::bind_front(&SessionSockets::has_listener, &shared_);
    is_hosts = listeners ? !std::ranges::all_of(*listeners, is_own) : is_port_in_use(address.port);
    if (listeners && !listeners->empty() && !is_hosts) {
      const bool is_v6 = address.host.starts_with('[');
      return dial(act, socket, is_v6 ? address : loopback_for(socket, address.port));
    }
  }
  constexpr int off = 0;  // The broker listens on IPv4.
  setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  return PortUse{PortUse::Kind::connect, address, is_hosts, is_gits_transport(paused_),
                 take_any_port(socket)};
}

Outcome LentSockets::lead(const Act& act, std::uint16_t port) {
  const Fd socket = socket_of(act);
  return dial(act, socket, loopback_for(socket, port));
}

Outcome LentSockets::dial(const Act& act, const Fd& socket, Endpoint address) {
  const bool blocks = (fcntl(socket.get(), F_GETFL) & O_NONBLOCK) == 0;
  int error = begin_connecting(socket, address);
  address.port = 0;
  // On loopback it is mostly done by now.
  if (blocks && error == EINPROGRESS) error = begin_connecting(socket, address);
  if (blocks && error == EALREADY) return NoReaderYet();
  if (error != ECONNREFUSED) unused_.erase(inode_of(act));
  return Done{error};
}

std::uint64_t LentSockets::inode_of(const Act& act) const {
  constexpr std::string_view start = "socket:[";
  const std::string link = paused_.link(format("fd/{}", act.at.descriptor).c_str());
  return link.starts_with(start) ? std::strtoull(&link[start.size()], nullptr, 10) : 0;
}

Fd LentSockets::socket_of(const Act& act) {
  const auto kept = unused_.find(inode_of(act));
  return kept != unused_.end() ? Fd::duplicate(kept->second.get())
                               : paused_.borrow(act.at.descriptor);
}

}  // namespace toolgate::sandbox

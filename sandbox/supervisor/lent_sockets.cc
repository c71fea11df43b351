#include "sandbox/supervisor/lent_sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/net/port_listeners.h"
#include "base/net/sockets.h"
#include "sandbox/supervisor/socket_acts.h"

namespace toolgate::sandbox {
namespace {

// The gate needs most of its descriptors for other work.
std::size_t most_kept() {
  rlimit open_files{};
  getrlimit(RLIMIT_NOFILE, &open_files);
  return std::clamp<std::size_t>(open_files.rlim_cur / 16, 1, 1024);
}

bool has_begun_connecting(const Fd& socket) {
  tcp_info about{};
  socklen_t size = sizeof about;
  return getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &about, &size) == 0 &&
         about.tcpi_state != TCP_CLOSE;
}

Endpoint in_family_of(const Fd& socket, Endpoint address) {
  if (!address.host.starts_with('[') && option_of(socket, SO_DOMAIN) == AF_INET6)
    address.host = format("[::ffff:{}]", address.host);
  return address;
}

Endpoint loopback_for(const Fd& socket, std::uint16_t port) {
  return in_family_of(socket, {"127.0.0.1", port});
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
  if (const bool can_borrow = paused_.borrow(-1) || errno == EBADF; !can_borrow) {
    while (kept_.size() >= most_kept()) kept_.erase(kept_.begin());
    kept_[status.st_ino] = Fd::duplicate(made.get());
  }
  return Opened{.file = std::move(made), .closes_on_exec = (act.flags & SOCK_CLOEXEC) != 0};
}

// A copy holds the port after the program has closed its own, so it lasts only until the next bind.
void LentSockets::note_bind(const Act& act) {
  const std::uint64_t inode = inode_of(act);
  if (const std::uint64_t earlier = std::exchange(last_bound_, inode); earlier != inode)
    kept_.erase(earlier);
}

void LentSockets::note_listen(const Act& act) {
  const std::uint64_t inode = inode_of(act);
  kept_.erase(inode);
  shared_.add_listener(inode);
}

Outcome LentSockets::connect(const Act& act, const Endpoint& address) {
  const Fd socket = socket_of(act);
  if (!socket && errno == EBADF) return Done{EBADF};
  if (!socket) return Done{kept_.contains(inode_of(act)) ? EISCONN : EACCES};
  // Nothing listens on port 0, so this only tells how the earlier try stands.
  if (has_begun_connecting(socket)) return dial(act, socket, loopback_for(socket, 0));
  if (!is_localhost(address) && !address.host.starts_with("127.")) return Done{ENETUNREACH};

  bool is_hosts = false;
  if (is_localhost(address) || address.host.starts_with("127.0.0.")) {
    const auto listeners = listeners_on(address.port);
    const auto is_own = std::bind_front(&SessionSockets::has_listener, &shared_);
    is_hosts = listeners ? !std::ranges::all_of(*listeners, is_own) : is_port_in_use(address.port);
    if (listeners && !listeners->empty() && !is_hosts)
      return dial(act, socket, in_family_of(socket, address));
  }
  constexpr int off = 0;  // The broker listens on IPv4.
  setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  return PortUse{PortUse::Kind::connect, address, is_hosts && is_localhost(address),
                 is_gits_transport(paused_), take_any_port(socket)};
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
  // A copy would hold the connection open after the program has closed its own.
  const auto kept = kept_.find(inode_of(act));
  if (kept != kept_.end() && has_begun_connecting(socket)) kept->second = Fd();
  return Done{error};
}

std::uint64_t LentSockets::inode_of(const Act& act) const {
  constexpr std::string_view start = "socket:[";
  const std::string link = paused_.link(format("fd/{}", act.at.descriptor).c_str());
  return link.starts_with(start) ? std::strtoull(&link[start.size()], nullptr, 10) : 0;
}

Fd LentSockets::socket_of(const Act& act) {
  const auto kept = kept_.find(inode_of(act));
  return kept != kept_.end() && kept->second ? Fd::duplicate(kept->second.get())
                                             : paused_.borrow(act.at.descriptor);
}

}  // namespace toolgate::sandbox

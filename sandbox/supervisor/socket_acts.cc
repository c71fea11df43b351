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

constexpr std::size_t most_sockets = 4096;
constexpr unsigned long open_bound_file =
    0x89E0;  // SIOCUNIXFILE, whose header clashes with libc's.

template <typename Address>
Address address_in(std::string_view bytes) {
  Address address{};
  bytes = bytes.substr(0, sizeof address);
  std::memcpy(&address, bytes.data(), bytes.size());
  return address;
}

// 0 unless the address is one that `localhost` reaches.
std::uint16_t local_port_in(std::string_view bytes) {
  const auto v4 = address_in<sockaddr_in>(bytes);
  const auto v6 = address_in<sockaddr_in6>(bytes);
  std::array<char, INET6_ADDRSTRLEN> host{};
  if (v4.sin_family == AF_INET) inet_ntop(AF_INET, &v4.sin_addr, host.data(), host.size());
  if (v4.sin_family == AF_INET6) inet_ntop(AF_INET6, &v6.sin6_addr, host.data(), host.size());
  constexpr std::string_view local[] = {"127.0.0.1", "0.0.0.0", "::1", "::", "::ffff:127.0.0.1"};
  return std::ranges::count(local, std::string_view(host.data())) > 0 ? ntohs(v4.sin_port) : 0;
}

struct statx identity_of(const Fd& file) {
  struct statx status{};
  statx(file.get(), "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status);
  return status;
}

bool is_stream(const Fd& socket) {
  int type = 0;
  socklen_t size = sizeof type;
  return getsockopt(socket.get(), SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_STREAM;
}

}  // namespace

void SessionSockets::add(const struct statx& file, const void* maker) {
  const std::scoped_lock lock(mutex_);
  if (makers_.size() == most_sockets) makers_.erase(makers_.begin());
  makers_[key_of(file)] = maker;
}

bool SessionSockets::is_of_another(const struct statx& file, const void* asker) const {
  const std::scoped_lock lock(mutex_);
  const auto found = makers_.find(key_of(file));
  return found != makers_.end() && found->second != asker;
}

bool SessionSockets::empty() const {
  const std::scoped_lock lock(mutex_);
  return makers_.empty();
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
  if (const std::uint16_t port = local_port_in(address); port != 0) {
    own_ports_.insert(port);
    return PortUse{PortUse::Kind::listen, port};
  }
  if (shared_ == nullptr || address_in<sockaddr>(address).sa_family != AF_UNIX) return GoOn();
  // By the socket and not by its name, which could be made to lead to one of the host's.
  if (const Fd file(ioctl(socket.get(), open_bound_file)); file)
    shared_->add(identity_of(file), this);
  return GoOn();
}

Outcome SocketActs::connect_to_port(const Act& act) {
  const std::uint16_t port = local_port_in(act.bytes);
  if (port == 0 || own_ports_.contains(port) || (port != proxy_port && !is_port_in_use(port)))
    return GoOn();
  // Any program may take that name, and gains what git would: its transfers, each judged.
  const bool is_git = paused_.name().starts_with("git-remote-http");
  if (port == proxy_port && !is_git) return GoOn();
  const Fd socket = paused_.borrow(act.at.descriptor);
  if (!is_stream(socket)) return GoOn();
  return PortUse{PortUse::Kind::connect, port, is_git ? take_any_port(socket) : std::uint16_t{0}};
}

Outcome SocketActs::connect_to_path(const Act& act) {
  auto address = address_in<sockaddr_un>(act.bytes);
  const std::string path(std::begin(address.sun_path), std::ranges::find(address.sun_path, '\0'));
  if (path.empty() || shared_ == nullptr || shared_->empty()) return GoOn();
  const auto place = places_.find(paused_, {.path = path}, LastLink::followed);
  if (!place || !place->has_type(S_IFSOCK)) return GoOn();
  const Fd file = open_plainly(place->folder.get(), place->name, O_PATH | O_NOFOLLOW);
  if (!file || !shared_->is_of_another(identity_of(file), this)) return GoOn();

  const Fd socket = paused_.borrow(act.at.descriptor);
  const int flags = fcntl(socket.get(), F_GETFL);
  if (flags < 0) return GoOn();
  address = {.sun_family = AF_UNIX};
  format("/proc/self/fd/{}", file.get())
      .copy(static_cast<char*>(address.sun_path), sizeof address.sun_path - 1);
  // The supervisor must not wait for room in the queue.
  fcntl(socket.get(), F_SETFL, flags | O_NONBLOCK);
  const int error =
      error_of(connect(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address));
  fcntl(socket.get(), F_SETFL, flags);
  if (error == EAGAIN && (flags & O_NONBLOCK) == 0) return NoReaderYet();
  return Done{error};
}

}  // namespace toolgate::sandbox

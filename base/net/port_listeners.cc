#include "base/net/port_listeners.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "base/os/fd.h"

namespace toolgate::inline base {
namespace {

template <typename Body>
struct Netlink {
  nlmsghdr header;
  Body body;
};

bool read_listeners(const Fd& kernel, std::vector<std::uint32_t>& found) {
  for (std::array<char, 32768> bytes{};;) {
    const ssize_t size = recv(kernel.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (size <= 0) return false;
    for (std::string_view rest(bytes.data(), static_cast<std::size_t>(size)); !rest.empty();) {
      Netlink<inet_diag_msg> listener{};
      std::memcpy(&listener, rest.data(), std::min(sizeof listener, rest.size()));
      if (listener.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return listener.header.nlmsg_type == NLMSG_DONE;
      found.push_back(listener.body.idiag_inode);
      rest.remove_prefix(
          std::min<std::size_t>(NLMSG_ALIGN(listener.header.nlmsg_len), rest.size()));
    }
  }
}

}  // namespace

std::optional<std::vector<std::uint32_t>> listeners_on(std::uint16_t port) {
  const Fd kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  std::vector<std::uint32_t> found;
  for (const int family : {AF_INET, AF_INET6}) {
    const Netlink<inet_diag_req_v2> question{.header = {.nlmsg_len = sizeof question,
                                                        .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                                                        .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
                                             .body = {.sdiag_family = static_cast<__u8>(family),
                                                      .sdiag_protocol = IPPROTO_TCP,
                                                      .idiag_states = 1U << TCP_LISTEN,
                                                      .id = {.idiag_sport = htons(port)}}};
    if (send(kernel.get(), &question, sizeof question, 0) < 0 || !read_listeners(kernel, found))
      return std::nullopt;
  }
  return found;
}

}  // namespace toolgate::inline base

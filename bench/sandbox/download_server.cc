#include "bench/sandbox/download_server.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <string>
#include <string_view>
#include <system_error>

#include "base/format.h"

namespace toolgate {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{256} << 10U;

void serve(int client) {
  std::string head;
  for (char next = 0; !head.ends_with("\r\n\r\n"); head += next) {
    if (read(client, &next, 1) != 1) return;
  }
  std::size_t left = 0;
  std::from_chars(head.data() + head.find('/') + 1, head.data() + head.size(), left);

  const std::string chunk(chunk_bytes, 'x');
  bool is_open = write_all(
      client, format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", left));
  while (is_open && left > 0) {
    const std::size_t size = std::min(left, chunk.size());
    is_open = write_all(client, std::string_view(chunk).substr(0, size));
    left -= size;
  }
}

}  // namespace

DownloadServer::DownloadServer() : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), SOMAXCONN) != 0 ||
      getsockname(listener_.get(), generic, &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "listen");
  }
  port_ = ntohs(address.sin_port);

  thread_ = std::jthread([listener = listener_.get()] {
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
    while (const Fd client{accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)}) serve(client.get());
  });
}

// This makes the thread's `accept` fail.
DownloadServer::~DownloadServer() {
  shutdown(listener_.get(), SHUT_RDWR);
}

}  // namespace toolgate

#include "bench/gate/http_stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <utility>

#include "base/format.h"

namespace toolgate {
namespace {

constexpr std::chrono::seconds patience{60};

[[noreturn]] void throw_errno(const char* call) {
  throw std::system_error(errno, std::generic_category(), call);
}

Fd tcp_socket() {
  return Fd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
}

sockaddr_in loopback_address(int port) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(static_cast<std::uint16_t>(port));
  return address;
}

}  // namespace

LoopbackPort::LoopbackPort() : socket_(tcp_socket()) {
  sockaddr_in address = loopback_address(0);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(socket(), generic, size) != 0 || listen(socket(), SOMAXCONN) != 0 ||
      getsockname(socket(), generic, &size) != 0) {
    throw_errno("listen");
  }
  number_ = ntohs(address.sin_port);
}

std::string HttpStream::Message::field(std::string_view name) const {
  const std::string start = format("\r\n{}: ", name);
  const char* line = strcasestr(head.c_str(), start.c_str());
  if (line == nullptr) return {};
  const char* value = line + start.size();
  return {value, std::strchr(value, '\r')};
}

HttpStream::HttpStream(Fd socket) : socket_(std::move(socket)) {
  const int on = 1;
  setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

HttpStream HttpStream::connect(int port) {
  const sockaddr_in address = loopback_address(port);
  const timeval limit{.tv_sec = patience.count(), .tv_usec = 0};
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (;;) {
    Fd socket = tcp_socket();
    setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
      return HttpStream(std::move(socket));
    }
    if (errno != ECONNREFUSED || std::chrono::steady_clock::now() > deadline) {
      throw_errno("connect");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

void HttpStream::send(std::string_view head, std::string_view body) const {
  const std::string bytes = format("{}Content-Length: {}\r\n\r\n{}", head, body.size(), body);
  const ssize_t sent = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (std::cmp_not_equal(sent, bytes.size())) throw_errno("send");
}

HttpStream::Message HttpStream::receive() {
  Message message{.head = take_through("\r\n\r\n"), .body = {}};
  if (const std::string length = message.field("Content-Length"); !length.empty()) {
    message.body = take(std::stoul(length));
  } else if (message.field("Transfer-Encoding") == "chunked") {
    for (std::size_t size = 1; size > 0; take_through("\r\n")) {
      size = std::stoul(take_through("\r\n"), nullptr, 16);
      message.body += take(size);
    }
  }
  return message;
}

void HttpStream::read_more() {
  std::array<char, 4096> chunk;
  const ssize_t size = read(socket_.get(), chunk.data(), chunk.size());
  if (size < 0) throw_errno("read");
  if (size == 0) throw std::runtime_error("the connection was closed");
  unread_.append(chunk.data(), static_cast<std::size_t>(size));
}

std::string HttpStream::take(std::size_t size) {
  while (unread_.size() < size) read_more();
  std::string taken = unread_.substr(0, size);
  unread_.erase(0, size);
  return taken;
}

std::string HttpStream::take_through(std::string_view ending) {
  while (!unread_.contains(ending)) read_more();
  return take(unread_.find(ending) + ending.size());
}

}  // namespace toolgate

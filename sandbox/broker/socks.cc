#include "sandbox/broker/socks.h"

#include <arpa/inet.h>

#include <array>

namespace toolgate::sandbox {
namespace {

constexpr char connect_command = 1;
constexpr char ipv4 = 1;
constexpr char domain_name = 3;
constexpr char ipv6 = 4;

std::size_t number_in(std::string_view bytes) {
  std::size_t number = 0;
  for (const char byte : bytes) number = (number << 8U) | static_cast<unsigned char>(byte);
  return number;
}

// A byte of length, then that many.
Task<std::string> take_counted(Connection& client) {
  const std::string length = co_await client.take(1);
  co_return co_await client.take(number_in(length));
}

Task<std::string> take_host(Connection& client, char type) {
  if (type == domain_name) {
    const std::string name = co_await take_counted(client);
    co_return name.contains(':') ? format("[{}]", name) : name;
  }
  const std::size_t size = type == ipv4 ? 4 : 16;
  const std::string bytes = co_await client.take(size);
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (bytes.size() == size)
    inet_ntop(type == ipv4 ? AF_INET : AF_INET6, bytes.data(), text.data(), text.size());
  co_return type == ipv4 ? text.data() : format("[{}]", text.data());
}

}  // namespace

Task<Result<Endpoint>> read_socks_request(Connection& client) {
  co_await client.take(1);
  const std::string methods = co_await take_counted(client);
  const std::string chosen{socks_version, methods.contains('\0') ? '\0' : '\xFF'};
  co_await client.write(chosen);
  if (!methods.contains('\0')) co_return fail("the client insists on authentication");

  const std::string request = co_await client.take(4);
  if (request.size() != 4 || request[0] != socks_version || request[1] != connect_command ||
      (request[3] != ipv4 && request[3] != domain_name && request[3] != ipv6)) {
    co_return fail("only SOCKS5's CONNECT is offered");
  }
  const std::string host = co_await take_host(client, request[3]);
  const std::string port = co_await client.take(2);
  if (port.size() != 2) co_return fail("the request is cut short");
  co_return parse_endpoint(format("{}:{}", host, number_in(port)));
}

Task<> answer_socks(Connection& client, SocksReply reply) {
  const std::string answer{socks_version, static_cast<char>(reply), 0, ipv4, 0, 0, 0, 0, 0, 0};
  co_await client.write(answer);
}

}  // namespace toolgate::sandbox

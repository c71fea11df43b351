#include "base/net/connect.h"

#include "base/net/http.h"
#include "base/net/sockets.h"

namespace toolgate {
namespace {

constexpr Duration connect_timeout = std::chrono::seconds(10);

}  // namespace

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

Task<Result<>> open_tunnel(Connection& connection, const UpstreamProxy& proxy,
                           const Endpoint& host) {
  HttpHead head{.method = "CONNECT", .target = host.text()};
  head.set("Host", host.text());
  if (!proxy.authorization.empty()) head.set("Proxy-Authorization", proxy.authorization);
  const std::string request = head.text();
  co_await connection.write(request);
  const auto reader = HttpReader::on(connection, HttpReader::Expect::answer_without_body);
  const auto answer = co_await within(3 * connect_timeout, reader->read_head());
  if (!answer) co_return fail("your proxy does not answer");
  if (!*answer) co_return fail("your proxy's answer is refused, since {}", answer->error().text);
  if ((*answer)->status / 100 != 2)
    co_return fail("your proxy refused with the status {}", (*answer)->status);
  co_return Result<>();
}

}  // namespace toolgate

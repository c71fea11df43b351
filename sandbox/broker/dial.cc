#include "sandbox/broker/dial.h"

#include "base/net/http.h"
#include "base/net/sockets.h"

namespace toolgate::sandbox {
namespace {

constexpr Duration tunnel_timeout = std::chrono::seconds(30);

// `connection` leads to the proxy, and afterwards to the host.
Task<Result<>> open_tunnel(Connection& connection, const UpstreamProxy& proxy,
                           const Endpoint& host) {
  HttpHead head{.method = "CONNECT", .target = host.text()};
  head.set("Host", host.text());
  if (!proxy.authorization.empty()) head.set("Proxy-Authorization", proxy.authorization);
  const std::string request = head.text();
  co_await connection.write(request);
  const auto reader = HttpReader::on(connection, HttpReader::Expect::answer_without_body);
  const auto answer = co_await within(tunnel_timeout, reader->read_head());
  if (!answer) co_return fail("your proxy does not answer");
  if (!*answer) co_return fail("your proxy's answer is refused, since {}", answer->error().text);
  if ((*answer)->status / 100 != 2)
    co_return fail("your proxy refused with the status {}", (*answer)->status);
  co_return Result<>();
}

Task<Result<Dialled>> try_dialling(const Route& route, Traffic traffic, Admission& admission) {
  const auto chosen =
      upstream_proxy_for(route.host, traffic == Traffic::plain_http, own_environment());
  if (!chosen) co_return std::unexpected(chosen.error());
  const std::optional<UpstreamProxy>& proxy = *chosen;
  std::vector<std::string> addresses = route.addresses;
  if (proxy) addresses = co_await admission.resolve(proxy->endpoint.host);
  auto socket = co_await connect_to_any(addresses, proxy ? proxy->endpoint.port : route.host.port);
  if (!socket) co_return fail("{}{}", proxy ? "your proxy: " : "", socket.error().message);

  Dialled dialled{.connection = Connection(std::move(*socket))};
  if (traffic == Traffic::plain_http) dialled.proxy = proxy;
  if (proxy && traffic == Traffic::any) {
    const Result<> opened = co_await open_tunnel(dialled.connection, *proxy, route.host);
    if (!opened) co_return std::unexpected(opened.error());
  }
  co_return dialled;
}

}  // namespace

Task<Result<Dialled>> dial(const Route& route, Traffic traffic, Admission& admission) {
  auto dialled = co_await try_dialling(route, traffic, admission);
  if (!dialled)
    co_return fail("{}", report_unavailable(route.host, dialled.error().message, admission));
  co_return dialled;
}

std::string report_unavailable(const Endpoint& host, std::string_view why, Admission& admission) {
  std::string text = format("{}: toolgate allows {}, but cannot reach it: {}.", network_unavailable,
                            host.text(), why);
  admission.report(text);
  return text;
}

}  // namespace toolgate::sandbox

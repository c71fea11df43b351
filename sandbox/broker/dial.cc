#include "sandbox/broker/dial.h"

#include "base/net/connect.h"

namespace toolgate {
namespace {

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

}  // namespace toolgate

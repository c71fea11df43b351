#include "sandbox/broker/relay.h"

#include "base/net/address.h"
#include "base/net/http.h"
#include "base/net/tls_authority.h"
#include "base/text.h"
#include "sandbox/broker/dial.h"
#include "sandbox/broker/socks.h"

namespace toolgate::sandbox {
namespace {

using namespace std::chrono_literals;

// After this a silent client is taken to wait for the server to speak first, as in ssh.
constexpr Duration first_bytes_timeout = 300ms;

Task<> until_revoked(RoutePtr route) {
  while (!route->is_revoked) co_await route->revocation.changed();
}

// Several hosts may share an address, and then the TLS name picks among them.
Task<bool> has_own_tls_name(Connection& client, const Endpoint& host, Admission& admission) {
  const Result<std::string> name = co_await peek_tls_name(client);
  if (name) {
    const auto named = parse_endpoint(*name);
    const bool are_both_here =
        locality_of(*name) == Locality::loopback && locality_of(host.host) == Locality::loopback;
    if (name->empty() || (named && named->host == host.host) || are_both_here) co_return true;
  }
  admission.report(
      format("{}: toolgate closed a connection to {}, since {}.", network_denied, host.text(),
             name ? "its TLS name is " + visible(cut(*name, 300)) : name.error().message));
  co_return false;
}

Task<bool> check_and_pump(Connection& client, Connection& server, const Endpoint& host,
                          Admission& admission) {
  const bool fits = co_await has_own_tls_name(client, host, admission);
  if (!fits) co_return false;
  co_return co_await pump(client, server);
}

Task<> tunnel(Connection& client, const Route& route, Admission& admission) {
  const auto first = co_await within(first_bytes_timeout, client.peek(1));
  if (first) {
    const auto fits =
        co_await within(request_timeout, has_own_tls_name(client, route.host, admission));
    if (fits != true) co_return;
  }
  auto dialled = co_await dial(route, Traffic::any, admission);
  if (!dialled) co_return;
  Connection& server = dialled->connection;
  Task<bool> upward =
      first ? pump(client, server) : check_and_pump(client, server, route.host, admission);
  co_await both_ways(std::move(upward), pump(server, client));
}

// The client is shown a certificate for the host that was judged, whichever it asks for.
Task<> inspect(Connection& client, const Route& route, Opener opener, Admission& admission) {
  const auto is_secure = co_await within(request_timeout, client.starts_with_tls());
  if (!is_secure) co_return;
  std::unique_ptr<Connection> secured;
  if (*is_secure) {
    const Result<TlsAuthority>& authority = TlsAuthority::of_process();
    const Result<TlsServer> server =
        authority ? authority->server_for(route.host.host) : std::unexpected(authority.error());
    if (!server)
      co_return static_cast<void>(
          report_unavailable(route.host, server.error().message, admission));
    auto accepted = co_await within(request_timeout, server->accept(std::move(client)));
    if (!accepted || !*accepted) {
      co_return admission.report(format(
          "{}: toolgate judges each request to {}, and a program did not trust its certificate.",
          network_denied, route.host.text()));
    }
    secured = std::move(**accepted);
  }
  Connection& inner = secured ? *secured : client;  // NOLINT(bugprone-use-after-move)
  // A client may connect ahead of its need.
  const std::string_view first = co_await inner.peek(1);
  if (first.empty()) co_return;
  RequestRelay requests(inner, admission);
  const bool has_request = co_await requests.read_request();
  const RequestRelay::Way way{&route, *is_secure, true, opener};
  if (has_request) co_await requests.relay(way);
}

Task<> plain_tunnel(Connection& client, const Route& route, Admission& admission) {
  auto dialled = co_await dial(route, Traffic::any, admission);
  if (dialled)
    co_await both_ways(pump(client, dialled->connection), pump(dialled->connection, client));
}

enum class TlsName : std::uint8_t { checked, any };

Task<> carry(Connection& client, const RoutePtr& route, Opener opener, Admission& admission,
             TlsName name = TlsName::checked) {
  const auto choose = [&] {
    if (route->is_inspected || opener == Opener::git)
      return inspect(client, *route, opener, admission);
    return (name == TlsName::any ? plain_tunnel : tunnel)(client, *route, admission);
  };
  co_await unless(choose(), until_revoked(route));
}

Task<> forward(Connection& client, RequestRelay& requests, Result<RoutePtr> route,
               RequestRelay::Way way) {
  if (!route) co_return co_await refuse_http(client, 403, route.error().message);
  way.route = route->get();
  co_await unless(requests.relay(way), until_revoked(*route));
}

// Leaves the path alone as the target.
Result<Endpoint> take_host(HttpHead& head) {
  if (head.method == "CONNECT") {
    auto host = parse_endpoint(head.target);
    if (host && host->port == 0) return fail("CONNECT takes host:port");
    return host;
  }
  constexpr std::string_view scheme = "http://";
  if (!ascii_lower(head.target).starts_with(scheme))
    return fail("this proxy takes CONNECT, or an absolute http:// URL");
  auto host = parse_web_url(head.target);
  head.target.erase(0, head.target.find_first_of("/?", scheme.size()));
  if (!head.target.starts_with('/')) head.target.insert(0, "/");
  return host;
}

Task<> relay_for_socks_client(Connection& client, Admission& admission, Opener opener) {
  const auto host = co_await within(request_timeout, read_socks_request(client));
  if (!host || !*host) co_return co_await answer_socks(client, SocksReply::unsupported);
  const Result<RoutePtr> route = co_await admission.admit(**host);
  co_await answer_socks(client, route ? SocksReply::succeeded : SocksReply::not_allowed);
  if (route) co_await carry(client, *route, opener, admission);
}

}  // namespace

Task<> relay_for_proxy_client(Connection client, Admission& admission, Opener opener) {
  const auto first = co_await within(request_timeout, client.peek(1));
  if (!first)
    co_return co_await refuse_http(client, 408,
                                   "no request came within " + describe(request_timeout));
  if (first->starts_with(socks_version))
    co_return co_await relay_for_socks_client(client, admission, opener);
  RequestRelay requests(client, admission);
  const bool has_request = co_await requests.read_request();
  if (!has_request) co_return;
  const Result<Endpoint> host = take_host(requests.head());
  if (!host) co_return co_await refuse_http(client, 400, host.error().message);
  const Result<RoutePtr> route = co_await admission.admit(*host);
  const RequestRelay::Way way{.opener = opener};
  if (!route || requests.head().method != "CONNECT")
    co_return co_await forward(client, requests, route, way);
  co_await client.write("HTTP/1.1 200 Connection established\r\n\r\n");
  co_await carry(client, *route, opener, admission);
}

Task<> relay_to_host(Connection client, Endpoint host, Admission& admission, Opener opener) {
  const Result<RoutePtr> route = co_await admission.admit(host);
  if (!route) {
    const auto first = co_await within(first_bytes_timeout, client.peek(1));
    if (first && first->contains(" HTTP/1."))
      co_await refuse_http(client, 403, route.error().message);
    co_return;
  }
  // A forwarded port is one service, whatever name its client gives it.
  const bool is_forwarded = locality_of(host.host) == Locality::loopback;
  co_await carry(client, *route, opener, admission, is_forwarded ? TlsName::any : TlsName::checked);
}

Task<> relay_for_gh(Connection client, Admission& admission) {
  RequestRelay requests(client, admission);
  const bool has_request = co_await requests.read_request();
  if (!has_request) co_return;
  Result<Endpoint> host = parse_endpoint(requests.head().find("Host").value_or(""));
  if (!host) co_return co_await refuse_http(client, 400, host.error().message);
  if (host->port == 0) host->port = 443;
  // It sends no token to where a download is redirected.
  Task<Result<RoutePtr>> admitting =
      requests.head().find("Authorization") ? admission.admit_gh(*host) : admission.admit(*host);
  const Result<RoutePtr> route = co_await admitting;
  const RequestRelay::Way way{.is_secure = true, .takes_more = route && (*route)->is_inspected};
  co_await forward(client, requests, route, way);
}

Task<> relay_with_credential(Connection client, ResolvedCredential credential,
                             Admission& admission) {
  RequestRelay requests(client, admission);
  const bool has_request = co_await requests.read_request();
  if (!has_request) co_return;
  const HttpHead& head = requests.head();
  // TRACE would send the header back.
  if (!head.target.starts_with('/') || head.method == "TRACE" || head.method == "CONNECT")
    co_return co_await refuse_http(client, 400, "this address takes ordinary requests for a path");
  if (!credential.value) {
    co_return co_await refuse_http(
        client, 502,
        report_unavailable(credential.host, credential.value.error().message, admission));
  }
  const Result<RoutePtr> route = co_await admission.admit(credential.host);
  const RequestRelay::Way way{.is_secure = true, .credential = &credential};
  co_await forward(client, requests, route, way);
}

}  // namespace toolgate::sandbox

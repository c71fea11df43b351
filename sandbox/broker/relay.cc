#include "sandbox/broker/relay.h"

#include "base/text.h"
#include "ruleset/address.h"
#include "sandbox/broker/dial.h"
#include "sandbox/broker/http.h"
#include "sandbox/broker/socks.h"
#include "sandbox/broker/tls.h"

namespace toolgate {
namespace {

using namespace std::chrono_literals;

constexpr Duration request_timeout = 10s;

// After this a silent client is taken to wait for the server to speak first, as in ssh.
constexpr Duration first_bytes_timeout = 300ms;

constexpr std::string_view hop_fields[] = {"Proxy-Connection", "Proxy-Authorization", "Keep-Alive",
                                           "Upgrade"};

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

// A second request would be for whatever host it names, so it ends the connection.
Task<bool> send_one_request(Connection& client, HttpRequestReader& reader, std::string head,
                            Connection& server) {
  co_await server.write(head);
  const bool is_whole = co_await reader.relay_body(server);
  if (!is_whole) co_return false;
  const std::string_view more = co_await client.read();
  co_return more.empty();
}

// The bytes at the end that could be the start of the secret wait for those after them.
Task<bool> pump_masking(Connection& from, Connection& to, std::string secret) {
  for (std::string held;;) {
    const std::string_view bytes = co_await from.read();
    held += bytes;
    if (!secret.empty()) held = replace_all(held, secret, std::string(secret.size(), '*'));
    std::size_t kept = bytes.empty() ? 0 : std::min(held.size(), secret.size());
    while (!std::string_view(held).ends_with(std::string_view(secret).substr(0, kept))) --kept;
    const bool is_last = bytes.empty();
    const bool written = co_await to.write(std::string_view(held).substr(0, held.size() - kept));
    if (is_last || !written) co_return false;  // The exchange is over, whatever the client does.
    held.erase(0, held.size() - kept);
  }
}

// One request, to `host` whatever its own head says.
struct Exchange {
  Connection& client;
  HttpRequestReader& reader;
  HttpHead head;
  const ResolvedCredential* credential = nullptr;
};

Task<> fail_exchange(Connection& client, int status, std::string text) {
  HttpProblem problem{status, std::move(text)};
  co_await refuse_http(client, std::move(problem));
}

Task<> exchange_over(const Route& route, Exchange& exchange, Admission& admission) {
  const ResolvedCredential* credential = exchange.credential;
  auto dialled =
      co_await dial(route, credential != nullptr ? Traffic::any : Traffic::plain_http, admission);
  if (!dialled) co_return co_await fail_exchange(exchange.client, 502, dialled.error().message);

  HttpHead& head = exchange.head;
  const Endpoint& host = route.host;
  for (const std::string_view name : hop_fields) head.remove(name);
  head.set("Host", host.port == (credential != nullptr ? 443 : 80) ? host.host : host.text());
  head.set("Connection", "close");
  if (const auto& proxy = dialled->proxy) {
    head.target = format("http://{}{}", host.text(), head.target);
    if (!proxy->authorization.empty()) head.set("Proxy-Authorization", proxy->authorization);
  }
  Result<std::unique_ptr<Connection>> server =
      std::make_unique<Connection>(std::move(dialled->connection));
  if (credential != nullptr) {
    head.set(credential->header, credential->value.value());
    head.remove(
        "Accept-Encoding");  // An echo of the token could not be seen in a compressed answer.
    auto secured = co_await within(request_timeout, start_tls(std::move(**server), host.host));
    server = secured ? std::move(*secured) : fail("the TLS handshake timed out");
  }
  if (!server)
    co_return co_await fail_exchange(exchange.client, 502,
                                     report_unavailable(host, server.error().message, admission));
  std::string secret = credential != nullptr ? credential->token() : "";
  co_await both_ways(send_one_request(exchange.client, exchange.reader, head.text(), **server),
                     pump_masking(**server, exchange.client, std::move(secret)));
}

Task<> forward(Exchange& exchange, const Endpoint& host, Admission& admission) {
  const Result<RoutePtr> route = co_await admission.admit(host);
  if (!route) co_return co_await fail_exchange(exchange.client, 403, route.error().message);
  if (exchange.head.method != "CONNECT") {
    co_await unless(exchange_over(**route, exchange, admission), until_revoked(*route));
    co_return;
  }
  co_await exchange.client.write("HTTP/1.1 200 Connection established\r\n\r\n");
  co_await unless(tunnel(exchange.client, **route, admission), until_revoked(*route));
}

// False after refusing it.
Task<bool> read_request(Exchange& exchange) {
  auto head = co_await within(request_timeout, exchange.reader.read_head());
  if (head && *head) {
    exchange.head = std::move(**head);
    co_return true;
  }
  HttpProblem problem =
      head ? head->error()
           : HttpProblem{408, "the request did not end within " + describe(request_timeout)};
  co_await refuse_http(exchange.client, std::move(problem));
  co_return false;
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

Task<> relay_for_socks_client(Connection& client, Admission& admission) {
  const auto host = co_await within(request_timeout, read_socks_request(client));
  if (!host || !*host) co_return co_await answer_socks(client, SocksReply::unsupported);
  const Result<RoutePtr> route = co_await admission.admit(**host);
  co_await answer_socks(client, route ? SocksReply::succeeded : SocksReply::not_allowed);
  if (route) co_await unless(tunnel(client, **route, admission), until_revoked(*route));
}

Task<> plain_tunnel(Connection& client, const Route& route, Admission& admission) {
  auto dialled = co_await dial(route, Traffic::any, admission);
  if (dialled)
    co_await both_ways(pump(client, dialled->connection), pump(dialled->connection, client));
}

}  // namespace

Task<> relay_for_proxy_client(Connection client, Admission& admission) {
  const auto first = co_await within(request_timeout, client.peek(1));
  if (!first)
    co_return co_await fail_exchange(client, 408,
                                     "no request came within " + describe(request_timeout));
  if (first->starts_with(socks_version))
    co_return co_await relay_for_socks_client(client, admission);
  HttpRequestReader reader(client);
  Exchange exchange{client, reader};
  const bool has_request = co_await read_request(exchange);
  if (!has_request) co_return;
  const Result<Endpoint> host = take_host(exchange.head);
  if (!host) co_return co_await fail_exchange(client, 400, host.error().message);
  co_await forward(exchange, *host, admission);
}

Task<> relay_to_host(Connection client, Endpoint host, Admission& admission) {
  const Result<RoutePtr> route = co_await admission.admit(host);
  if (!route) co_return;
  // A forwarded port is one service, whatever name its client gives it.
  Task<> relay = locality_of(host.host) == Locality::loopback
                     ? plain_tunnel(client, **route, admission)
                     : tunnel(client, **route, admission);
  co_await unless(std::move(relay), until_revoked(*route));
}

Task<> relay_with_credential(Connection client, ResolvedCredential credential,
                             Admission& admission) {
  HttpRequestReader reader(client);
  Exchange exchange{.client = client, .reader = reader, .credential = &credential};
  const bool has_request = co_await read_request(exchange);
  if (!has_request) co_return;
  // TRACE would send the header back.
  if (!exchange.head.target.starts_with('/') || exchange.head.method == "TRACE" ||
      exchange.head.method == "CONNECT") {
    co_return co_await fail_exchange(client, 400,
                                     "this address takes ordinary requests for a path");
  }
  if (!credential.value) {
    co_return co_await fail_exchange(
        client, 502,
        report_unavailable(credential.host, credential.value.error().message, admission));
  }
  co_await forward(exchange, credential.host, admission);
}

}  // namespace toolgate

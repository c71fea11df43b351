#include "sandbox/broker/relay.h"

#include "base/net/address.h"
#include "base/net/http.h"
#include "base/net/tls.h"
#include "base/text.h"
#include "sandbox/broker/dial.h"
#include "sandbox/broker/socks.h"

namespace toolgate::sandbox {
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

// One request, to the host that was judged whatever its own head says.
struct Exchange {
  explicit Exchange(Connection& from, const ResolvedCredential* added = nullptr)
      : client(from),
        request(HttpReader::on(from, HttpReader::Expect::request)),
        credential(added) {}

  Connection& client;
  std::unique_ptr<HttpReader> request;
  const ResolvedCredential* credential;
  HttpHead head;
};

// A second request would be for whatever host it names, so it ends the connection.
Task<bool> send_request(Exchange& exchange, Connection& server) {
  const std::string head = exchange.head.text();
  // A server that stops reading may have answered already.
  for (bool is_read = co_await server.write(head); !exchange.request->is_done();) {
    const std::optional<HttpReader::Piece> piece = co_await exchange.request->read_body();
    if (!piece) co_return false;
    if (is_read) is_read = co_await server.write(piece->raw);
  }
  const std::string_view more = co_await exchange.client.read();
  const bool has_ended = more.empty();
  co_return has_ended;
}

// It ends the exchange, whatever the client does.
Task<bool> relay_answer(Exchange& exchange, Connection& server) {
  using Expect = HttpReader::Expect;
  while (true) {
    const auto answer = HttpReader::on(
        server, exchange.head.method == "HEAD" ? Expect::answer_without_body : Expect::answer);
    auto head = co_await answer->read_head();
    if (!head) {
      co_await refuse_http(exchange.client, 502,
                           format("{}: the host's answer is refused, since {}", network_unavailable,
                                  head.error().text));
      co_return false;
    }
    const bool is_final = head->status >= 200;
    if (is_final) head->set("Connection", "close");
    if (exchange.credential != nullptr) {
      co_await relay_masked(*answer, std::move(*head), exchange.client, *exchange.credential);
    } else {
      const std::string text = head->text();
      co_await exchange.client.write(text);
      if (is_final) co_await pump(server, exchange.client);
    }
    if (is_final) co_return false;
  }
}

Task<> exchange_over(const Route& route, Exchange& exchange, Admission& admission) {
  const ResolvedCredential* credential = exchange.credential;
  auto dialled =
      co_await dial(route, credential != nullptr ? Traffic::any : Traffic::plain_http, admission);
  if (!dialled) co_return co_await refuse_http(exchange.client, 502, dialled.error().message);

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
    head.set("Accept-Encoding", "identity");
    auto secured = co_await within(request_timeout, start_tls(std::move(**server), host.host));
    server = secured ? std::move(*secured) : fail("the TLS handshake timed out");
  }
  if (!server)
    co_return co_await refuse_http(exchange.client, 502,
                                   report_unavailable(host, server.error().message, admission));
  co_await both_ways(send_request(exchange, **server), relay_answer(exchange, **server));
}

Task<> forward(Exchange& exchange, const Endpoint& host, Admission& admission) {
  const Result<RoutePtr> route = co_await admission.admit(host);
  if (!route) co_return co_await refuse_http(exchange.client, 403, route.error().message);
  if (exchange.head.method != "CONNECT") {
    co_await unless(exchange_over(**route, exchange, admission), until_revoked(*route));
    co_return;
  }
  co_await exchange.client.write("HTTP/1.1 200 Connection established\r\n\r\n");
  co_await unless(tunnel(exchange.client, **route, admission), until_revoked(*route));
}

// False after refusing it.
Task<bool> read_request(Exchange& exchange) {
  auto head = co_await within(request_timeout, exchange.request->read_head());
  if (head && *head) {
    exchange.head = std::move(**head);
    co_return true;
  }
  const HttpProblem problem =
      head ? head->error() : HttpProblem{408, "it did not end within " + describe(request_timeout)};
  co_await refuse_http(exchange.client, problem.status,
                       "the request is refused, since " + problem.text);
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
    co_return co_await refuse_http(client, 408,
                                   "no request came within " + describe(request_timeout));
  if (first->starts_with(socks_version))
    co_return co_await relay_for_socks_client(client, admission);
  Exchange exchange(client);
  const bool has_request = co_await read_request(exchange);
  if (!has_request) co_return;
  const Result<Endpoint> host = take_host(exchange.head);
  if (!host) co_return co_await refuse_http(client, 400, host.error().message);
  co_await forward(exchange, *host, admission);
}

Task<> relay_to_host(Connection client, Endpoint host, Admission& admission) {
  const Result<RoutePtr> route = co_await admission.admit(host);
  if (!route) {
    const auto first = co_await within(first_bytes_timeout, client.peek(1));
    if (first && first->contains(" HTTP/1."))
      co_await refuse_http(client, 403, route.error().message);
    co_return;
  }
  // A forwarded port is one service, whatever name its client gives it.
  Task<> relay = locality_of(host.host) == Locality::loopback
                     ? plain_tunnel(client, **route, admission)
                     : tunnel(client, **route, admission);
  co_await unless(std::move(relay), until_revoked(*route));
}

Task<> relay_with_credential(Connection client, ResolvedCredential credential,
                             Admission& admission) {
  Exchange exchange(client, &credential);
  const bool has_request = co_await read_request(exchange);
  if (!has_request) co_return;
  // TRACE would send the header back.
  if (!exchange.head.target.starts_with('/') || exchange.head.method == "TRACE" ||
      exchange.head.method == "CONNECT") {
    co_return co_await refuse_http(client, 400, "this address takes ordinary requests for a path");
  }
  if (!credential.value) {
    co_return co_await refuse_http(
        client, 502,
        report_unavailable(credential.host, credential.value.error().message, admission));
  }
  co_await forward(exchange, credential.host, admission);
}

}  // namespace toolgate::sandbox

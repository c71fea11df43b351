#include "team/relay.h"

#include "base/async/event_loop.h"
#include "base/net/resolver.h"
#include "base/net/sockets.h"
#include "base/net/tls.h"
#include "base/net/web_url.h"
#include "base/telemetry/metrics.h"
#include "mcp/http_streams.h"
#include "mcp/replicas.h"

namespace toolgate::team {
namespace {

using namespace std::chrono_literals;

constexpr const char* passed_header = "Toolgate-Replica";
constexpr std::size_t max_idle_to_replica = 64;
constexpr Duration longest_idle_to_replica = 1min;  // The other waits two.
// It sends a comment on each open answer twice a minute.
constexpr Duration longest_replica_silence = 90s;

Task<std::unique_ptr<Connection>> dial_replica(std::string text) {
  const auto url = WebUrl::parse(text);
  if (!url) co_return nullptr;
  const std::vector<std::string> addresses = co_await resolve_name(url->host.host);
  auto socket = co_await connect_to_any(addresses, url->host.port);
  if (!socket) co_return nullptr;
  Connection plain(std::move(*socket));
  if (!url->is_secure) co_return std::make_unique<Connection>(std::move(plain));
  auto secured = co_await start_tls(std::move(plain), url->host.host);
  co_return secured ? std::move(*secured) : nullptr;
}

}  // namespace

bool Relay::has_passed(const mcp::HttpVisit& visit) {
  return visit.head.find(passed_header).has_value();
}

Task<std::optional<bool>> Relay::pass(std::string url, mcp::HttpVisit& visit) {
  std::unique_ptr<Connection> replica = take_idle(url);
  if (!replica) {
    if (auto dialled = co_await within(2s, dial_replica(url))) replica = std::move(*dialled);
  }
  if (!replica) co_return std::nullopt;
  ++metrics().passed_requests;
  // A stateless client cancels by leaving, which the other has to see.
  const auto outcome = co_await unless(exchange(url, std::move(replica), visit),
                                       mcp::until_client_leaves(visit.client));
  co_return outcome.value_or(false);
}

std::unique_ptr<Connection> Relay::take_idle(const std::string& url) {
  const auto oldest = std::chrono::steady_clock::now() - longest_idle_to_replica;
  for (auto& [other, idle] : idle_)
    std::erase_if(idle, [&](const Idle& one) { return one.since < oldest; });
  for (std::vector<Idle>& idle = idle_[url]; !idle.empty();) {
    std::unique_ptr<Connection> connection = std::move(idle.back().connection);
    idle.pop_back();
    if (connection->is_quiet()) return connection;
  }
  return nullptr;
}

Task<std::optional<bool>> Relay::exchange(std::string url, std::unique_ptr<Connection> replica,
                                          mcp::HttpVisit& visit) {
  HttpHead head = visit.head;
  for (const std::string_view name : {"Connection", "Expect", "Transfer-Encoding"})
    head.remove(name);
  head.version = 11;
  head.set("Content-Length", std::to_string(visit.body.size()));
  head.set(passed_header, mcp::own_replica());
  const std::string request = head.text() + visit.body;
  co_await replica->write(request);

  const auto reader = HttpReader::on(*replica, HttpReader::Expect::answer);
  auto answer = co_await within(longest_replica_silence, reader->read_head());
  if (!answer || !*answer) {
    const HttpProblem problem{502, "the replica that had this request has gone; it may have run"};
    co_return co_await visit.turn_away(problem);
  }
  if ((*answer)->status == misdirected().status) co_return std::nullopt;
  (*answer)->remove("Connection");
  for (auto& [name, value] : visit.answer.fields) (*answer)->set(name, value);
  std::string bytes = (*answer)->text();
  while (true) {
    // A head that is followed by its whole body waits for that.
    if (!reader->is_done() && (bytes.empty() || reader->length())) {
      const auto piece = co_await within(longest_replica_silence, reader->read_body());
      if (!piece || !*piece) co_return false;
      bytes += (*piece)->raw;
    }
    const bool is_written = co_await visit.client.write(bytes);
    if (!is_written) co_return false;
    if (reader->is_done()) break;
    bytes.clear();
  }
  if (reader->keeps_alive() && idle_[url].size() < max_idle_to_replica)
    idle_[url].push_back({std::move(replica), std::chrono::steady_clock::now()});
  co_return true;
}

}  // namespace toolgate::team

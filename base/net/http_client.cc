#include "base/net/http_client.h"

#include <algorithm>

#include "base/net/connect.h"
#include "base/net/tls.h"
#include "base/text.h"

namespace toolgate {
namespace {

// Shorter than servers commonly wait, so that none closes it just as a request goes out.
constexpr Duration longest_idle = std::chrono::seconds(2);
constexpr std::size_t max_idle_connections = 64;
constexpr Duration handshake_timeout = std::chrono::seconds(30);

Result<> check_fields(const HttpHead& head) {
  for (const auto& [name, value] : head.fields) {
    const auto is_control = [](unsigned char byte) { return byte < ' ' && byte != '\t'; };
    if (std::ranges::any_of(name, is_control) || std::ranges::any_of(value, is_control))
      return fail("the header {} holds a line break or a control character", visible(name));
  }
  return {};
}

}  // namespace

Task<Result<std::string>> HttpAnswer::read() {
  std::string text;
  while (text.empty() && !reader_->is_done()) {
    std::optional<HttpReader::Piece> piece = co_await reader_->read_body();
    if (!piece) co_return fail("its answer was cut short");
    text = std::move(piece->decoded);
  }
  if (reader_->is_done() && connection_ && reader_->keeps_alive())
    client_->keep_idle(origin_, std::move(connection_));
  co_return text;
}

Task<Result<std::string>> HttpAnswer::read_all(std::size_t limit) {
  std::string text;
  do {
    Result<std::string> part = co_await read();
    if (!part) co_return part;
    text = text.empty() ? std::move(*part) : std::move(text) + *part;
    if (text.size() > limit) co_return fail("its answer is past the limit of {} KiB", limit >> 10U);
  } while (!reader_->is_done());
  co_return text;
}

Task<Result<HttpAnswer>> HttpClient::send(WebUrl url, HttpHead head, std::string body) {
  if (const Result<> fit = check_fields(head); !fit) co_return std::unexpected(fit.error());
  const auto chosen =
      proxy_ ? proxy_ : upstream_proxy_for(url.host, !url.is_secure, own_environment());
  if (!chosen) co_return std::unexpected(chosen.error());
  const std::optional<UpstreamProxy>& proxy = *chosen;

  HttpAnswer answer;
  answer.client_ = this;
  answer.origin_ = url.origin();
  answer.connection_ = take_idle(answer.origin_);
  if (!answer.connection_) {
    auto made = co_await connect(url, proxy);
    if (!made) co_return std::unexpected(made.error());
    answer.connection_ = std::move(*made);
  }

  const bool proxy_reads_it = proxy && !url.is_secure;
  head.target = proxy_reads_it ? url.text() : url.target;
  head.set("Host", url.authority());
  if (!head.find("User-Agent")) head.set("User-Agent", "toolgate/" TOOLGATE_VERSION);
  if (proxy_reads_it && !proxy->authorization.empty())
    head.set("Proxy-Authorization", proxy->authorization);
  if (head.method == "POST") head.set("Content-Length", std::to_string(body.size()));
  const std::string message = head.text() + body;
  // A server that stops reading may have answered already.
  co_await answer.connection_->write(message);

  while (answer.head.status < 200) {
    answer.reader_ = HttpReader::on(*answer.connection_, HttpReader::Expect::answer);
    auto read = co_await answer.reader_->read_head();
    if (!read)
      co_return fail("it gave no usable answer, since {}; the request may have run",
                     read.error().text);
    answer.head = std::move(*read);
  }
  co_return answer;
}

std::unique_ptr<Connection> HttpClient::take_idle(const std::string& origin) {
  const auto oldest = std::chrono::steady_clock::now() - longest_idle;
  for (std::vector<Idle>& idle = idle_[origin]; !idle.empty();) {
    Idle last = std::move(idle.back());
    idle.pop_back();
    if (last.since > oldest && last.connection->is_quiet()) return std::move(last.connection);
  }
  return nullptr;
}

void HttpClient::keep_idle(const std::string& origin, std::unique_ptr<Connection> connection) {
  std::vector<Idle>& idle = idle_[origin];
  if (idle.size() == max_idle_connections) idle.erase(idle.begin());
  idle.push_back({std::move(connection), std::chrono::steady_clock::now()});
}

Task<Result<std::unique_ptr<Connection>>> HttpClient::connect(
    const WebUrl& url, const std::optional<UpstreamProxy>& proxy) {
  const Endpoint& next = proxy ? proxy->endpoint : url.host;
  const std::vector<std::string> addresses = co_await lookup_(next.host);
  auto socket = co_await connect_to_any(addresses, next.port);
  if (!socket) co_return fail("{}{}", proxy ? "the proxy: " : "", socket.error().message);
  Connection plain(std::move(*socket));
  if (!url.is_secure) co_return std::make_unique<Connection>(std::move(plain));

  if (proxy) {
    const Result<> opened = co_await open_tunnel(plain, *proxy, url.host);
    if (!opened) co_return std::unexpected(opened.error());
  }
  auto secured = co_await within(handshake_timeout, start_tls(std::move(plain), url.host.host));
  if (!secured) co_return fail("the TLS handshake timed out");
  if (!*secured) co_return fail("{}: {}", url.origin(), secured->error().message);
  co_return std::move(*secured);
}

}  // namespace toolgate

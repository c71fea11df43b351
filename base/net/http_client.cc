#include "base/net/http_client.h"

#include <algorithm>

#include "base/net/address.h"
#include "base/net/sockets.h"
#include "base/text.h"

namespace toolgate::inline base {
namespace {

// Shorter than servers commonly wait, so that none closes it just as a request goes out.
constexpr Duration longest_idle = std::chrono::seconds(2);
constexpr std::size_t max_idle_connections = 64;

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
  if (!channel_) co_return "";
  Result<std::string> part = co_await channel_->read();
  if (part && channel_->is_done()) client_->keep_idle(origin_, std::move(channel_));
  co_return part;
}

Task<Result<std::string>> HttpAnswer::read_all(std::size_t limit) {
  std::string text;
  while (channel_) {
    Result<std::string> part = co_await read();
    if (!part) co_return part;
    if (text.size() + part->size() > limit)
      co_return fail("its answer is past the limit of {} KiB", limit >> 10U);
    text = text.empty() ? std::move(*part) : std::move(text) + *part;
  }
  co_return text;
}

Task<Result<HttpAnswer>> HttpClient::send(WebUrl url, HttpHead head, std::string body) {
  if (const Result<> fit = check_fields(head); !fit) co_return std::unexpected(fit.error());
  head.set("Host", url.authority());
  if (!head.find("User-Agent")) head.set("User-Agent", "toolgate/" TOOLGATE_VERSION);
  if (head.method == "POST") head.set("Content-Length", std::to_string(body.size()));

  HttpAnswer answer;
  answer.client_ = this;
  answer.origin_ = url.origin();
  answer.channel_ = take_idle(answer.origin_);
  if (!answer.channel_) {
    auto opened = co_await open_channel(url);
    if (!opened) co_return std::unexpected(opened.error());
    answer.channel_ = std::move(*opened);
  }
  auto answered = co_await answer.channel_->send(url, std::move(head), std::move(body));
  if (!answered) co_return std::unexpected(answered.error());
  answer.head = std::move(*answered);
  co_return answer;
}

std::unique_ptr<HttpChannel> HttpClient::take_idle(const std::string& origin) {
  const auto oldest = std::chrono::steady_clock::now() - longest_idle;
  for (std::vector<Idle>& idle = idle_[origin]; !idle.empty();) {
    Idle last = std::move(idle.back());
    idle.pop_back();
    if (last.since > oldest && last.channel->takes_another()) return std::move(last.channel);
  }
  return nullptr;
}

void HttpClient::keep_idle(const std::string& origin, std::unique_ptr<HttpChannel> channel) {
  std::vector<Idle>& idle = idle_[origin];
  if (idle.size() == max_idle_connections) idle.erase(idle.begin());
  idle.push_back({std::move(channel), std::chrono::steady_clock::now()});
}

Task<Result<std::unique_ptr<HttpChannel>>> HttpClient::open_channel(const WebUrl& url) {
  const auto chosen = options_.proxy
                          ? options_.proxy
                          : upstream_proxy_for(url.host, !url.is_secure, own_environment());
  if (!chosen) co_return std::unexpected(chosen.error());
  const std::optional<UpstreamProxy>& proxy = *chosen;
  std::vector<std::string> addresses =
      co_await options_.lookup(proxy ? proxy->endpoint.host : url.host.host);
  if (addresses.empty()) co_return fail("{}its name is not known", proxy ? "the proxy: " : "");

  const bool is_plain_loopback =
      !proxy && !url.is_secure && locality_of(url.host.host) == Locality::loopback;
  if (!is_plain_loopback || !options_.spares_libcurl_on_loopback)
    co_return curl_channel(std::move(addresses), proxy, options_.max_unread_bytes);
  Result<Fd> socket = co_await connect_to_any(addresses, url.host.port);
  if (!socket) co_return std::unexpected(socket.error());
  co_return plain_channel(std::move(*socket));
}

}  // namespace toolgate::inline base

// Each channel has a multi handle of its own, which runs only while a task waits for the answer. So
// a reader that stops holds the server back, and one that is cancelled closes the connection.
#include <array>
#include <cerrno>
#include <map>

#include "base/net/http_channel.h"
#include "base/net/libcurl.h"
#include "base/net/sockets.h"
#include "base/net/tls.h"
#include "base/text.h"

namespace toolgate::inline base {
namespace {

constexpr long setup_timeout_seconds = 30;  // For connecting, a proxy's tunnel and TLS together.
constexpr long pause_without_descriptors_ms = 100;

template <typename T>
using CurlOwned = std::unique_ptr<T, std::function<void(T*)>>;

// One request. libcurl keeps pointers into it.
struct Transfer {
  std::size_t max_unread_bytes = 0;
  std::string request_body;
  std::vector<CurlOwned<curl_slist>> lists;
  std::array<char, CURL_ERROR_SIZE> complaint{};
  std::string refusal;  // Why a callback ended it.
  bool was_sent = false;
  HttpHead head;
  std::size_t head_bytes = 0;
  bool has_head = false;
  std::string unread;
  std::optional<CURLcode> outcome;
  CurlOwned<CURL> handle;
};

// When a kept connection dies before the answer, libcurl sends the request again, even a POST.
int before_sending(Transfer* transfer, char* /*address*/, char* /*own_address*/, int /*port*/,
                   int /*own_port*/) {
  if (!std::exchange(transfer->was_sent, true)) return CURL_PREREQFUNC_OK;
  transfer->refusal = "the connection closed before its end";
  return CURL_PREREQFUNC_ABORT;
}

std::size_t on_head_line(char* bytes, std::size_t /*one*/, std::size_t size, Transfer* transfer) {
  if (transfer->has_head) return size;  // A trailer.
  transfer->head_bytes += size;
  if (transfer->head_bytes > max_http_head_bytes) {
    transfer->refusal = format("its head is past the limit of {} KiB", max_http_head_bytes >> 10U);
    return 0;
  }
  HttpHead& head = transfer->head;
  const std::string_view line = without_spaces_around({bytes, size});
  if (line.empty()) {
    transfer->has_head = head.status >= 200;
    if (!transfer->has_head) head = {};
  } else if (head.status == 0) {
    long status = 0;
    libcurl()->easy_getinfo(transfer->handle.get(), CURLINFO_RESPONSE_CODE, &status);
    head.status = static_cast<int>(status);
    if (const std::size_t gap = line.find(' ', line.find(' ') + 1); gap < line.size())
      head.reason = line.substr(gap + 1);
  } else if (line.data() != bytes && !head.fields.empty()) {
    head.fields.back().second.append(" ").append(line);  // A folded line.
  } else if (const std::size_t colon = line.find(':'); colon < line.size()) {
    head.fields.emplace_back(line.substr(0, colon), without_spaces_around(line.substr(colon + 1)));
  }
  return size;
}

// Pausing would not stop a compression bomb: libcurl unpacks all that it has read.
std::size_t on_body(char* bytes, std::size_t /*one*/, std::size_t size, Transfer* transfer) {
  transfer->unread.append(bytes, size);
  if (transfer->unread.size() <= transfer->max_unread_bytes) return size;
  transfer->refusal = format("is past the limit of {} KiB", transfer->max_unread_bytes >> 10U);
  return 0;
}

// libcurl's own would stay open in the programs that the gate starts.
curl_socket_t open_socket(void* /*unused*/, curlsocktype /*purpose*/, curl_sockaddr* address) {
  return new_socket(address->family, Protocol::tcp).release();
}

int refuse_lookup(void* /*resolver*/, void* /*reserved*/, void* /*unused*/) {
  return 1;
}

CURLcode prepare_tls(CURL* /*handle*/, void* context, void* /*unused*/) {
  return trust_system_authorities(static_cast<ssl_ctx_st*>(context)) ? CURLE_OK
                                                                     : CURLE_SSL_CACERT_BADFILE;
}

using WatchedSockets = std::map<curl_socket_t, unsigned>;  // With what each waits for.

int note_socket(CURL* /*handle*/, curl_socket_t socket, int events, WatchedSockets* sockets,
                void* /*unused*/) {
  (*sockets)[socket] = static_cast<unsigned>(events);
  if (events == CURL_POLL_REMOVE) sockets->erase(socket);
  return 0;
}

class CurlChannel final : public HttpChannel {
 public:
  CurlChannel(const Libcurl& curl, std::vector<std::string> addresses,
              std::optional<UpstreamProxy> proxy, std::size_t max_unread_bytes)
      : curl_(curl),
        addresses_(std::move(addresses)),
        proxy_(std::move(proxy)),
        max_unread_bytes_(max_unread_bytes),
        multi_(curl.multi_init(), curl.multi_cleanup) {
    curl_.multi_setopt(multi_.get(), CURLMOPT_SOCKETFUNCTION, note_socket);
    curl_.multi_setopt(multi_.get(), CURLMOPT_SOCKETDATA, &sockets_);
  }

  Task<Result<HttpHead>> send(const WebUrl& url, HttpHead head, std::string body) override {
    transfer_.emplace(max_unread_bytes_, std::move(body));
    if (!start(url, head)) co_return fail("libcurl refuses the request; it must be 7.85 or later");
    while (!transfer_->has_head && !transfer_->outcome) co_await advance();
    if (transfer_->has_head) co_return std::move(transfer_->head);
    co_return transfer_->was_sent ? fail_after_sending(complaint()) : why_unsent(url);
  }

  Task<Result<std::string>> read() override {
    while (transfer_->unread.empty() && !transfer_->outcome) co_await advance();
    if (!transfer_->unread.empty() || is_done()) co_return std::exchange(transfer_->unread, {});
    if (!transfer_->refusal.empty()) co_return fail("its answer {}", transfer_->refusal);
    if (transfer_->outcome == CURLE_BAD_CONTENT_ENCODING)
      co_return fail("its answer cannot be unpacked: {}", complaint());
    co_return fail("its answer was cut short");
  }

  bool is_done() const override {
    return transfer_->outcome == CURLE_OK && transfer_->unread.empty();
  }

  // libcurl dials again if the connection has closed meanwhile.
  bool takes_another() const override { return true; }

 private:
  bool start(const WebUrl& url, const HttpHead& head) {
    Transfer* transfer = &*transfer_;
    transfer->handle = {curl_.easy_init(), curl_.easy_cleanup};
    bool is_set = true;
    const auto set = [&](CURLoption option, auto value) {
      is_set = is_set && curl_.easy_setopt(transfer->handle.get(), option, value) == CURLE_OK;
    };
    const auto set_list = [&](CURLoption option, const std::vector<std::string>& lines) {
      curl_slist* list = nullptr;
      for (const std::string& line : lines) list = curl_.slist_append(list, line.c_str());
      set(option, transfer->lists.emplace_back(list, curl_.slist_free_all).get());
    };

    set(CURLOPT_URL, url.text().c_str());
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_CUSTOMREQUEST, head.method.c_str());
    if (head.method == "POST") {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(transfer->request_body.size()));
      set(CURLOPT_POSTFIELDS, transfer->request_body.data());
    }
    // To libcurl, "Name:" leaves a field out, and "Name;" is an empty one.
    std::vector<std::string> fields{"Expect:"};
    for (const auto& [name, value] : head.fields)
      fields.push_back(value.empty() ? name + ';' : format("{}: {}", name, value));
    set_list(CURLOPT_HTTPHEADER, fields);
    if (!head.find("Accept-Encoding")) set(CURLOPT_ACCEPT_ENCODING, "");  // All that it can unpack.

    // Where it may go. Redirects and .netrc are off unless they are asked for.
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set_list(CURLOPT_RESOLVE, {format("*:{}:{}", next_hop(url).port, join(addresses_, ","))});
    set(CURLOPT_RESOLVER_START_FUNCTION, refuse_lookup);
    set(CURLOPT_OPENSOCKETFUNCTION, open_socket);
    set(CURLOPT_PROXY, proxy_ ? ("http://" + proxy_->endpoint.text()).c_str() : "");
    set(CURLOPT_NOPROXY, "");
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    if (proxy_ && !proxy_->authorization.empty())
      set_list(CURLOPT_PROXYHEADER, {"Proxy-Authorization: " + proxy_->authorization});

    set(CURLOPT_SSLVERSION, static_cast<long>(CURL_SSLVERSION_TLSv1_2));
    set(CURLOPT_CAINFO, nullptr);
    set(CURLOPT_CAPATH, nullptr);
    set(CURLOPT_SSL_CTX_FUNCTION, prepare_tls);

    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, setup_timeout_seconds);
    set(CURLOPT_ERRORBUFFER, transfer->complaint.data());
    set(CURLOPT_PREREQFUNCTION, before_sending);
    set(CURLOPT_HEADERFUNCTION, on_head_line);
    set(CURLOPT_WRITEFUNCTION, on_body);
    for (const CURLoption data : {CURLOPT_PREREQDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA})
      set(data, transfer);
    return is_set && curl_.multi_add_handle(multi_.get(), transfer->handle.get()) == CURLM_OK;
  }

  Task<> advance() {
    co_await until_due();
    int count = 0;
    for (const auto& [socket, events] : WatchedSockets(sockets_))
      curl_.multi_socket_action(multi_.get(), socket, 0, &count);
    if (curl_.multi_socket_action(multi_.get(), CURL_SOCKET_TIMEOUT, 0, &count) != CURLM_OK)
      transfer_->outcome = CURLE_FAILED_INIT;
    if (const CURLMsg* end = curl_.multi_info_read(multi_.get(), &count))
      transfer_->outcome = end->data.result;
    if (transfer_->outcome) std::exchange(transfer_->request_body, {});  // It may lie idle long.
  }

  // It waits on copies, since libcurl closes its sockets when it likes.
  Task<> until_due() {
    long timeout_ms = -1;
    curl_.multi_timeout(multi_.get(), &timeout_ms);
    const Future<> due;
    std::vector<Stream> streams;
    TaskSet waits;
    for (const auto& [socket, events] : sockets_) {
      Fd copy = Fd::duplicate(socket);
      if (!copy) {
        timeout_ms = pause_without_descriptors_ms;
        continue;
      }
      Stream& stream = streams.emplace_back(std::move(copy));
      if ((events & CURL_POLL_IN) != 0) waits.start(deliver(wait_for(stream.readable()), due));
      if ((events & CURL_POLL_OUT) != 0) waits.start(deliver(wait_for(stream.writable()), due));
    }
    if (timeout_ms >= 0) waits.start(deliver(sleep_for(Duration(timeout_ms)), due));
    co_await due;
  }

  const Endpoint& next_hop(const WebUrl& url) const { return proxy_ ? proxy_->endpoint : url.host; }

  std::string complaint() const {
    if (!transfer_->refusal.empty()) return transfer_->refusal;
    const std::string_view detail = transfer_->complaint.data();
    return visible(detail.empty() ? curl_.easy_strerror(transfer_->outcome.value_or(CURLE_OK))
                                  : detail);
  }

  std::unexpected<Error> why_unsent(const WebUrl& url) const {
    long tunnel_status = 0;
    long error = 0;
    curl_.easy_getinfo(transfer_->handle.get(), CURLINFO_HTTP_CONNECTCODE, &tunnel_status);
    curl_.easy_getinfo(transfer_->handle.get(), CURLINFO_OS_ERRNO, &error);
    if (tunnel_status >= 300) return fail("your proxy refused with the status {}", tunnel_status);
    if (transfer_->outcome == CURLE_PEER_FAILED_VERIFICATION)
      return fail("{}: its certificate is refused: {}", url.origin(), complaint());
    if (transfer_->outcome != CURLE_COULDNT_CONNECT || error == 0)
      return fail("{}: {}", url.origin(), complaint());
    const std::string what =
        format("{}cannot connect to {}", proxy_ ? "the proxy: " : "", next_hop(url).text());
    errno = static_cast<int>(error);
    return fail_errno(what);
  }

  const Libcurl& curl_;
  std::vector<std::string> addresses_;
  std::optional<UpstreamProxy> proxy_;
  std::size_t max_unread_bytes_;
  WatchedSockets sockets_;
  CurlOwned<CURLM> multi_;
  std::optional<Transfer> transfer_;
};

}  // namespace

Result<std::unique_ptr<HttpChannel>> curl_channel(std::vector<std::string> addresses,
                                                  std::optional<UpstreamProxy> proxy,
                                                  std::size_t max_unread_bytes) {
  const Result<Libcurl>& curl = libcurl();
  if (!curl) return std::unexpected(curl.error());
  return std::make_unique<CurlChannel>(*curl, std::move(addresses), std::move(proxy),
                                       max_unread_bytes);
}

}  // namespace toolgate::inline base

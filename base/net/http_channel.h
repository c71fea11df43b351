// One connection of an HTTP client, which carries one request at a time and reads only when asked.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/net/http.h"
#include "base/net/upstream_proxy.h"
#include "base/net/web_url.h"

namespace toolgate::inline base {

class HttpChannel {
 public:
  virtual ~HttpChannel() = default;

  // Returns the head of the final answer.
  virtual Task<Result<HttpHead>> send(const WebUrl& url, HttpHead head, std::string body) = 0;
  // The next part of the body. Empty only at its end.
  virtual Task<Result<std::string>> read() = 0;
  virtual bool is_done() const = 0;
  // Once it is done.
  virtual bool takes_another() const = 0;
};

// HTTP/1.1 without TLS, a proxy or compression.
std::unique_ptr<HttpChannel> plain_channel(Fd socket);

// Dials only `addresses`, which are the proxy's if there is one. An answer fails once more than
// `max_unread_bytes` of it are unpacked at a time.
Result<std::unique_ptr<HttpChannel>> curl_channel(std::vector<std::string> addresses,
                                                  std::optional<UpstreamProxy> proxy,
                                                  std::size_t max_unread_bytes);

inline std::unexpected<Error> fail_after_sending(std::string_view why) {
  return fail("it gave no usable answer, since {}; the request may have run", why);
}

}  // namespace toolgate::inline base

// Makes HTTP requests, over TLS where the URL says so and through the user's proxy. It follows no
// redirect, and never sends a request twice.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>

#include "base/net/http.h"
#include "base/net/upstream_proxy.h"
#include "base/net/web_url.h"

namespace toolgate {

class HttpClient;

// Destroying it before its end closes the connection.
class HttpAnswer {
 public:
  HttpHead head;

  // The next part of the body. Empty at the end.
  Task<Result<std::string>> read();
  Task<Result<std::string>> read_all(std::size_t limit);

 private:
  friend class HttpClient;

  HttpClient* client_ = nullptr;
  std::string origin_;
  std::unique_ptr<Connection> connection_;
  std::unique_ptr<HttpReader> reader_;
};

// It must outlive its answers.
class HttpClient {
 public:
  using Lookup = std::function<Task<std::vector<std::string>>(std::string name)>;

  // `proxy` stands in for the one that the environment names.
  explicit HttpClient(Lookup lookup, std::optional<UpstreamProxy> proxy = {})
      : lookup_(std::move(lookup)), proxy_(std::move(proxy)) {}

  // `head` needs only its method, and its own fields.
  Task<Result<HttpAnswer>> send(WebUrl url, HttpHead head, std::string body = "");

 private:
  friend class HttpAnswer;

  struct Idle {
    std::unique_ptr<Connection> connection;
    std::chrono::steady_clock::time_point since;
  };

  std::unique_ptr<Connection> take_idle(const std::string& origin);
  void keep_idle(const std::string& origin, std::unique_ptr<Connection> connection);
  Task<Result<std::unique_ptr<Connection>>> connect(const WebUrl& url,
                                                    const std::optional<UpstreamProxy>& proxy);

  Lookup lookup_;
  std::optional<UpstreamProxy> proxy_;
  std::map<std::string, std::vector<Idle>> idle_;  // By origin, the latest last.
};

}  // namespace toolgate

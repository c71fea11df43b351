// Makes HTTP requests, over TLS where the URL says so and through the user's proxy. It follows no
// redirect, and never sends a request twice.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>

#include "base/net/http_channel.h"
#include "base/net/resolver.h"

namespace toolgate::inline base {

class HttpClient;

// Destroying it before its end closes the connection.
class HttpAnswer {
 public:
  HttpHead head;

  // The next part of the body, unpacked. Empty at the end.
  Task<Result<std::string>> read();
  Task<Result<std::string>> read_all(std::size_t limit);

 private:
  friend class HttpClient;

  HttpClient* client_ = nullptr;
  std::string origin_;
  std::unique_ptr<HttpChannel> channel_;  // Null at the end.
};

// It must outlive its answers.
class HttpClient {
 public:
  struct Options {
    std::size_t max_unread_bytes = 0;  // What one read may unpack to.
    // Only the addresses that it returns are dialled.
    std::function<Task<std::vector<std::string>>(std::string name)> lookup = resolve_name;
    std::optional<UpstreamProxy> proxy;  // In place of the one that the environment names.
    // With plain HTTP on loopback, libcurl's own work is a noticeable part of a round trip.
    bool spares_libcurl_on_loopback = false;
  };

  explicit HttpClient(Options options) : options_(std::move(options)) {}

  // `head` needs only its method, and its own fields.
  Task<Result<HttpAnswer>> send(WebUrl url, HttpHead head, std::string body = "");

 private:
  friend class HttpAnswer;

  struct Idle {
    std::unique_ptr<HttpChannel> channel;
    std::chrono::steady_clock::time_point since;
  };

  std::unique_ptr<HttpChannel> take_idle(const std::string& origin);
  void keep_idle(const std::string& origin, std::unique_ptr<HttpChannel> channel);
  Task<Result<std::unique_ptr<HttpChannel>>> open_channel(const WebUrl& url);

  Options options_;
  std::map<std::string, std::vector<Idle>> idle_;  // By origin, the latest last.
};

}  // namespace toolgate::inline base

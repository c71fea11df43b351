// HTTP/1 messages on a connection, read by Beast's parser, which only http.cc has to compile.
#pragma once

#include <cstddef>
#include <expected>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "sandbox/broker/connection.h"

namespace toolgate {

inline constexpr std::size_t max_http_head_bytes = std::size_t{64} << 10U;

struct HttpHead {
  std::string method;
  std::string target;
  int version = 11;
  std::vector<std::pair<std::string, std::string>> fields;

  // Field names ignore case.
  void remove(std::string_view name);
  void set(std::string name, std::string value);
  std::string text() const;
};

struct HttpProblem {
  int status = 400;
  std::string text;
};

class HttpRequestReader {
 public:
  explicit HttpRequestReader(Connection& client);
  ~HttpRequestReader();

  Task<std::expected<HttpHead, HttpProblem>> read_head();

  // Copies the body as it was sent, and not a byte past its end. False if it is malformed or cut
  // short.
  Task<bool> relay_body(Connection& to);

 private:
  struct State;

  Connection& client_;
  std::unique_ptr<State> state_;
};

// Of the answer to a CONNECT. What follows its head is left to be read.
Task<Result<int>> read_http_status(Connection& server);

// Answers with plain text, and waits a moment for the client to take it.
Task<> refuse_http(Connection& client, HttpProblem problem);

}  // namespace toolgate

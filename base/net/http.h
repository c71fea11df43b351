// HTTP/1 messages on a connection, read by Beast's parser, which only http.cc has to compile.
#pragma once

#include <cstddef>
#include <cstdint>
#include <expected>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/net/connection.h"

namespace toolgate::inline base {

inline constexpr std::size_t max_http_head_bytes = std::size_t{64} << 10U;

struct HttpHead {
  std::string method;  // With `target`, of a request.
  std::string target;
  int status = 0;  // With `reason`, of an answer.
  std::string reason;
  int version = 11;
  std::vector<std::pair<std::string, std::string>> fields;

  // Field names ignore case.
  std::optional<std::string> find(std::string_view name) const;
  // The Content-Type in lower case, less its parameters.
  std::string media_type() const;
  // Returns the value that it had.
  std::optional<std::string> remove(std::string_view name);
  void set(std::string name, std::string value);
  std::string text() const;
};

struct HttpProblem {
  int status = 400;
  std::string text;
  bool is_cut_short = false;
};

// Reads one message, and not a byte past its end.
class HttpReader {
 public:
  enum class Expect : std::uint8_t { request, answer, answer_without_body };

  struct Piece {
    std::string raw;      // As it was sent.
    std::string decoded;  // Less the framing of chunks.
  };

  static std::unique_ptr<HttpReader> on(Connection& from, Expect expected);
  virtual ~HttpReader() = default;

  virtual Task<std::expected<HttpHead, HttpProblem>> read_head() = 0;

  // Nothing if the body is malformed or cut short.
  virtual Task<std::optional<Piece>> read_body() = 0;
  // Of the body, if the head states it.
  virtual std::optional<std::uint64_t> length() const = 0;
  virtual bool is_done() const = 0;
  // Whether another message may follow on the connection.
  virtual bool keeps_alive() const = 0;
};

// Closing with bytes unread would reset the connection, and the client might lose the answer.
Task<> close_gently(Connection& client);

// Answers with plain text, and waits a moment for the client to take it.
Task<> refuse_http(Connection& client, int status, std::string text);

}  // namespace toolgate::inline base

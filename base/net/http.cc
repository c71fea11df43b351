#include "base/net/http.h"

#include <algorithm>
#include <limits>

#include <boost/beast/core/string.hpp>
#include <boost/beast/http/basic_parser.hpp>

#include "base/format.h"
#include "base/text.h"

namespace toolgate::inline base {
namespace {

namespace http = boost::beast::http;
using ErrorCode = boost::beast::error_code;
using Text = boost::beast::string_view;

template <bool IsRequest>
class Parser final : public HttpReader, http::basic_parser<IsRequest> {
  using Beast = http::basic_parser<IsRequest>;

 public:
  Parser(Connection& from, bool skips_body) : from_(from) {
    Beast::header_limit(max_http_head_bytes);
    Beast::body_limit(std::numeric_limits<std::uint64_t>::max());
    Beast::skip(skips_body);
  }

  Task<std::expected<HttpHead, HttpProblem>> read_head() override {
    for (std::size_t size = 0; !error_ && !Beast::is_header_done();) {
      const std::string taken = co_await advance();
      size += taken.size();
      if (size > max_http_head_bytes) error_ = http::error::header_limit;
    }
    if (!error_) co_return std::move(head_);
    if (error_ == http::error::header_limit) {
      co_return std::unexpected(HttpProblem{
          431, format("its head is past the limit of {} KiB", max_http_head_bytes >> 10U)});
    }
    co_return std::unexpected(error_ == http::error::partial_message
                                  ? HttpProblem{400, "the connection closed before its end", true}
                                  : HttpProblem{400, "it is malformed: " + error_.message()});
  }

  Task<std::optional<Piece>> read_body() override {
    std::string raw = co_await advance();
    if (error_ == http::error::partial_message && Beast::need_eof()) Beast::put_eof(error_);
    if (error_) co_return std::nullopt;
    co_return Piece{std::move(raw), std::exchange(decoded_, {})};
  }

  bool is_done() const override { return Beast::is_done(); }

  std::optional<std::uint64_t> length() const override {
    const auto stated = Beast::content_length();
    return stated ? std::optional(*stated) : std::nullopt;
  }

  bool keeps_alive() const override { return Beast::keep_alive(); }

 protected:
  void on_request_impl(http::verb, Text method, Text target, int version, ErrorCode&) override {
    head_ = {.method = std::string(method), .target = std::string(target), .version = version};
  }
  void on_response_impl(int status, Text reason, int version, ErrorCode&) override {
    head_ = {.status = status, .reason = std::string(reason), .version = version};
  }
  void on_field_impl(http::field, Text name, Text value, ErrorCode&) override {
    constexpr std::size_t usual_fields = 12;
    head_.fields.reserve(usual_fields);
    if (!Beast::is_header_done()) head_.fields.emplace_back(name, value);
  }
  std::size_t on_body_impl(Text body, ErrorCode&) override {
    decoded_.append(body.data(), body.size());
    return body.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, Text body, ErrorCode& error) override {
    return on_body_impl(body, error);
  }
  void on_header_impl(ErrorCode&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, ErrorCode&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, ErrorCode&) override {}
  void on_finish_impl(ErrorCode&) override {}

 private:
  // Reads until the parser takes something, and returns that. The rest is left to be read.
  Task<std::string> advance() {
    for (std::size_t wanted = 1;;) {
      const std::string_view bytes = co_await from_.peek(wanted);
      if (bytes.size() < wanted) error_ = http::error::partial_message;
      if (error_) co_return "";
      const std::size_t used =
          Beast::put(boost::asio::const_buffer(bytes.data(), bytes.size()), error_);
      if (error_ == http::error::need_more) error_ = {};
      if (!error_ && used == 0 && bytes.size() >= max_http_head_bytes)
        error_ = http::error::header_limit;
      if (error_ || used > 0) co_return from_.take_peeked(used);
      // Beast asserts that it is not shown less of a body's end than the shortest one.
      constexpr std::size_t shortest_end = std::string_view("0\r\n\r\n").size();
      wanted = std::max(bytes.size() + 1, Beast::is_header_done() ? shortest_end : 0);
    }
  }

  Connection& from_;
  ErrorCode error_;
  HttpHead head_;
  std::string decoded_;
};

bool is_same_field(std::string_view a, std::string_view b) {
  return a.size() == b.size() && boost::beast::iequals({a.data(), a.size()}, {b.data(), b.size()});
}

Task<> drain(Connection& client) {
  for (bool is_open = true; is_open;) {
    const std::string_view bytes = co_await client.read();
    is_open = !bytes.empty();
  }
}

}  // namespace

std::optional<std::string> HttpHead::find(std::string_view name) const {
  for (const auto& [key, value] : fields) {
    if (is_same_field(key, name)) return value;
  }
  return std::nullopt;
}

std::string HttpHead::media_type() const {
  const std::string type = find("Content-Type").value_or("");
  return ascii_lower(type.substr(0, type.find_first_of("; ")));
}

std::optional<std::string> HttpHead::remove(std::string_view name) {
  std::optional<std::string> value;
  std::erase_if(fields, [&](const auto& field) {
    const bool is_it = is_same_field(field.first, name);
    if (is_it) value = field.second;
    return is_it;
  });
  return value;
}

void HttpHead::set(std::string name, std::string value) {
  remove(name);
  fields.emplace_back(std::move(name), std::move(value));
}

std::string HttpHead::text() const {
  std::string text = status == 0 ? format("{} {} HTTP/1.{}\r\n", method, target, version % 10)
                                 : format("HTTP/1.{} {} {}\r\n", version % 10, status, reason);
  text.reserve(1024);
  for (const auto& [name, value] : fields)
    text.append(name).append(": ").append(value).append("\r\n");
  return text += "\r\n";
}

std::unique_ptr<HttpReader> HttpReader::on(Connection& from, Expect expected) {
  if (expected == Expect::request) return std::make_unique<Parser<true>>(from, false);
  return std::make_unique<Parser<false>>(from, expected == Expect::answer_without_body);
}

Task<> close_gently(Connection& client) {
  client.end_writing();
  co_await within(std::chrono::milliseconds(500), drain(client));
}

Task<> refuse_http(Connection& client, int status, std::string text) {
  const std::string answer = format(
      "HTTP/1.1 {} Refused by toolgate\r\nContent-Type: text/plain; "
      "charset=utf-8\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}\n",
      status, text.size() + 1, text);
  co_await client.write(answer);
  co_await close_gently(client);
}

}  // namespace toolgate::inline base

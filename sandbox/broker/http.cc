#include "sandbox/broker/http.h"

#include <limits>

#include <boost/beast/http/basic_parser.hpp>

#include "base/text.h"

namespace toolgate {
namespace {

namespace http = boost::beast::http;
using ErrorCode = boost::beast::error_code;
using Text = boost::beast::string_view;

template <bool IsRequest>
class Parser final : public http::basic_parser<IsRequest> {
 public:
  Parser() {
    this->header_limit(max_http_head_bytes);
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
  }

  // Reads until the parser takes something, and returns that. The rest is left to be read.
  Task<std::string> advance(Connection& from, ErrorCode& error) {
    std::size_t wanted = 1;
    while (true) {
      const std::string_view bytes = co_await from.peek(wanted);
      if (bytes.size() < wanted) error = http::error::partial_message;
      if (wanted > max_http_head_bytes) error = http::error::header_limit;
      if (error) co_return "";
      const std::size_t used =
          this->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
      if (error == http::error::need_more) error = {};
      if (error || used > 0) co_return co_await from.take(used);
      wanted = bytes.size() + 1;
    }
  }

  Task<ErrorCode> read_head(Connection& from) {
    ErrorCode error;
    for (std::size_t size = 0; !error && !this->is_header_done();) {
      const std::string taken = co_await advance(from, error);
      if ((size += taken.size()) > max_http_head_bytes) error = http::error::header_limit;
    }
    co_return error;
  }

  HttpHead head;
  int status = 0;

 protected:
  void on_request_impl(http::verb, Text method, Text target, int version, ErrorCode&) override {
    head = {std::string(method), std::string(target), version};
  }
  void on_response_impl(int code, Text, int, ErrorCode&) override { status = code; }
  void on_field_impl(http::field, Text name, Text value, ErrorCode&) override {
    if (!this->is_header_done()) head.fields.emplace_back(name, value);
  }
  void on_header_impl(ErrorCode&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, ErrorCode&) override {}
  std::size_t on_body_impl(Text body, ErrorCode&) override { return body.size(); }
  void on_chunk_header_impl(std::uint64_t, Text, ErrorCode&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, Text body, ErrorCode&) override {
    return body.size();
  }
  void on_finish_impl(ErrorCode&) override {}
};

Task<> drain(Connection& client) {
  for (bool is_open = true; is_open;) {
    const std::string_view bytes = co_await client.read();
    is_open = !bytes.empty();
  }
}

}  // namespace

void HttpHead::remove(std::string_view name) {
  std::erase_if(fields, [&](const auto& field) { return equal_ignoring_case(field.first, name); });
}

void HttpHead::set(std::string name, std::string value) {
  remove(name);
  fields.emplace_back(std::move(name), std::move(value));
}

std::string HttpHead::text() const {
  std::string text = format("{} {} HTTP/1.{}\r\n", method, target, version % 10);
  for (const auto& [name, value] : fields) text += format("{}: {}\r\n", name, value);
  return text + "\r\n";
}

struct HttpRequestReader::State {
  Parser<true> parser;
};

HttpRequestReader::HttpRequestReader(Connection& client)
    : client_(client), state_(std::make_unique<State>()) {}

HttpRequestReader::~HttpRequestReader() = default;

Task<std::expected<HttpHead, HttpProblem>> HttpRequestReader::read_head() {
  const ErrorCode error = co_await state_->parser.read_head(client_);
  if (!error) co_return std::move(state_->parser.head);
  if (error == http::error::header_limit) {
    co_return std::unexpected(HttpProblem{
        431, format("the request's head is past the limit of {} KiB", max_http_head_bytes >> 10U)});
  }
  co_return std::unexpected(HttpProblem{400, "the request is malformed: " + error.message()});
}

Task<bool> HttpRequestReader::relay_body(Connection& to) {
  ErrorCode error;
  while (!state_->parser.is_done()) {
    const std::string bytes = co_await state_->parser.advance(client_, error);
    if (error) co_return false;
    const bool written = co_await to.write(bytes);
    if (!written) break;  // The server may have answered already.
  }
  co_return true;
}

Task<Result<int>> read_http_status(Connection& server) {
  Parser<false> parser;
  parser.skip(true);
  const ErrorCode error = co_await parser.read_head(server);
  if (error) co_return fail("its answer is malformed: {}", error.message());
  co_return parser.status;
}

// Closing with bytes unread would reset the connection, and the client might lose the text.
Task<> refuse_http(Connection& client, HttpProblem problem) {
  const std::string answer = format(
      "HTTP/1.1 {} Refused by toolgate\r\nContent-Type: text/plain; "
      "charset=utf-8\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}\n",
      problem.status, problem.text.size() + 1, problem.text);
  co_await client.write(answer);
  client.end_writing();
  co_await within(std::chrono::milliseconds(500), drain(client));
}

}  // namespace toolgate

#include "base/net/http_channel.h"

namespace toolgate::inline base {
namespace {

class PlainChannel final : public HttpChannel {
 public:
  explicit PlainChannel(Fd socket) : connection_(std::move(socket)) {}

  Task<Result<HttpHead>> send(const WebUrl& url, HttpHead head, std::string body) override {
    head.target = url.target;
    head.set("Accept-Encoding", "identity");
    const std::string message = head.text() + body;
    // A server that stops reading may have answered already.
    co_await connection_.write(message);
    while (true) {
      reader_ = HttpReader::on(connection_, HttpReader::Expect::answer);
      auto answer = co_await reader_->read_head();
      if (!answer) co_return fail_after_sending(answer.error().text);
      if (answer->status >= 200) co_return std::move(*answer);
    }
  }

  Task<Result<std::string>> read() override {
    while (!reader_->is_done()) {
      std::optional<HttpReader::Piece> piece = co_await reader_->read_body();
      if (!piece) co_return fail("its answer was cut short");
      if (!piece->decoded.empty()) co_return std::move(piece->decoded);
    }
    co_return "";
  }

  bool is_done() const override { return reader_->is_done(); }
  bool takes_another() const override { return reader_->keeps_alive() && connection_.is_quiet(); }

 private:
  Connection connection_;
  std::unique_ptr<HttpReader> reader_;
};

}  // namespace

std::unique_ptr<HttpChannel> plain_channel(Fd socket) {
  return std::make_unique<PlainChannel>(std::move(socket));
}

}  // namespace toolgate::inline base

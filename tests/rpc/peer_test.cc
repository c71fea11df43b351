#include "rpc/peer.h"

#include <gmock/gmock.h>

#include "base/async/event_loop.h"
#include "base/scope_exit.h"

namespace toolgate::rpc {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A peer whose other side is the test. "echo" answers with its params; "wait" never answers.
class Conversation final : Transport, Peer::Handler {
 public:
  explicit Conversation(Peer::Other other) : peer(*this, *this, other, "it") {
    tasks.start(peer.run());
  }

  std::vector<std::string> hears(std::string_view text) {
    receiver_->on_message(text, nullptr);
    return take_sent();
  }

  std::vector<std::string> take_sent() {
    run_event_loop([] { return true; });
    return std::exchange(sent_, {});
  }

  Future<Reply> asks(std::string params = "", Progress progress = {}) {
    const Future<Reply> reply;
    tasks.start(deliver(peer.request("ask", std::move(params), std::move(progress)), reply));
    return reply;
  }

  std::size_t unread_bytes = 0;
  int cancelled = 0;

 private:
  Task<> receive(Receiver& receiver) override {
    receiver_ = &receiver;
    co_return;
  }
  void send(std::string message) override { sent_.push_back(std::move(message)); }
  std::size_t backlog() const override { return unread_bytes; }
  Task<> backlog_below(std::size_t /*bytes*/) override { co_return; }
  void on_notification(std::string_view /*method*/, Json /*params*/) override {}

  Task<Reply> on_request(const Request& request) override {
    if (request.method == "echo") co_return request.params_text;
    const ScopeExit count([this] { ++cancelled; });
    co_return co_await Future<Reply>();
  }

  Receiver* receiver_ = nullptr;
  std::vector<std::string> sent_;

 public:
  Peer peer;
  TaskSet tasks;
};

Task<Reply> value_of(Future<Reply> reply) {
  co_return co_await reply;
}

TEST(Peer, AnswersUnderTheIdAsItWasSpelled) {
  Conversation link(Peer::Other::client);
  for (const std::string id : {"0", "9007199254740993", R"("a\u0062")"}) {
    EXPECT_THAT(
        link.hears(R"({"jsonrpc":"2.0","method":"echo","params":{"n":1e400},"id":)" + id + "}"),
        ElementsAre(R"({"jsonrpc":"2.0","id":)" + id + R"(,"result":{"n":1e400}})"));
  }
}

TEST(Peer, AnswersABatchTogether) {
  Conversation link(Peer::Other::client);
  EXPECT_THAT(
      link.hears(R"([{"jsonrpc":"2.0","id":1,"method":"ping"},{"jsonrpc":"2.0","method":"n"},7])"),
      ElementsAre(AllOf(testing::StartsWith("["), HasSubstr(R"("id":1,"result":{})"),
                        HasSubstr(R"("id":null,"error":{"code":-32600)"))));
}

TEST(Peer, ACancelledRequestEndsItsHandlerAndGetsNoAnswer) {
  Conversation link(Peer::Other::client);
  link.hears(R"({"jsonrpc":"2.0","id":"x","method":"wait"})");
  EXPECT_THAT(link.hears(R"({"jsonrpc":"2.0","id":"x","method":"echo"})"),
              ElementsAre(HasSubstr("-32600")));
  EXPECT_EQ(link.cancelled, 0);
  EXPECT_THAT(
      link.hears(
          R"({"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"x"}})"),
      IsEmpty());
  EXPECT_EQ(link.cancelled, 1);
}

TEST(Peer, DroppingARequestCancelsIt) {
  Conversation link(Peer::Other::server);
  link.asks();
  link.take_sent();
  link.tasks.cancel_all();
  EXPECT_THAT(link.take_sent(), ElementsAre(HasSubstr(R"(cancelled","params":{"requestId":1})")));
  EXPECT_THAT(link.hears(R"({"jsonrpc":"2.0","id":1,"result":{}})"), IsEmpty());
}

TEST(Peer, ProgressReachesItsRequestOnlyUntilTheReply) {
  Conversation link(Peer::Other::server);
  int reports = 0;
  link.asks(R"({"_meta":{"progressToken":"theirs"}})", [&](Json) { ++reports; });
  EXPECT_THAT(link.take_sent(), ElementsAre(HasSubstr(R"("progressToken":1)")));
  const auto* report =
      R"({"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1}})";
  link.hears(report);
  link.hears(R"({"jsonrpc":"2.0","id":1,"result":{}})");
  link.hears(report);
  EXPECT_EQ(reports, 1);
}

TEST(Peer, AnUnreadableReplyFailsItsRequestAndAStrayLineNothing) {
  Conversation link(Peer::Other::server);
  const Future<Reply> reply = link.asks();
  link.take_sent();
  EXPECT_THAT(link.hears("Listening on stdio"), IsEmpty());
  EXPECT_THAT(link.hears(R"({"level":"info","id":1})"), IsEmpty());
  EXPECT_FALSE(reply.is_resolved());
  link.hears(R"({"result":)" + std::string(1000, '[') + R"(,"jsonrpc":"2.0","id":1})");
  EXPECT_THAT(run_to_end(value_of(reply)).error().message(), HasSubstr("limit of 128"));
}

TEST(Peer, ALoneSurrogatePassesInAResultButNotInARequest) {
  Conversation link(Peer::Other::client);
  const Future<Reply> reply = link.asks();
  link.hears(R"({"jsonrpc":"2.0","id":1,"result":{"a":"\ud83d"}})");
  EXPECT_EQ(run_to_end(value_of(reply)).value_or(""), R"({"a":"\ud83d"})");
  EXPECT_THAT(link.hears(R"({"jsonrpc":"2.0","id":2,"method":"echo","params":{"a":"\ud83d"}})"),
              ElementsAre(HasSubstr("lone surrogate")));
}

TEST(Peer, QueuesNoMoreForASideThatDoesNotRead) {
  Conversation link(Peer::Other::server);
  link.unread_bytes = max_message_bytes;
  EXPECT_THAT(run_to_end(value_of(link.asks())).error().message(), HasSubstr("is not reading"));
  EXPECT_THAT(link.take_sent(), IsEmpty());
}

}  // namespace
}  // namespace toolgate::rpc

#include "gate/pipeline/pipeline.h"

#include <gmock/gmock.h>

#include "base/os/files.h"
#include "tests/gate/fakes.h"
#include "tests/scratch_folder.h"

namespace toolgate::gate {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Pipeline : public testing::Test {
 protected:
  struct Sent {
    Call call;
    std::optional<Outcome> outcome;
  };

  Pipeline() : gate_(load_policy(), stores_.all(), clock_.clock()), session_(gate_) {
    session_.approvals.add_channel(person_);
  }

  void write_policy(std::string_view denied) {
    ASSERT_TRUE(write_file(policy_path(), format(R"(ask_timeout = "1m"
tools.allow = "mcp:s:free"
tools.deny = "mcp:s:{}"
delete.allow = "**"
write.allow = "**")",
                                                 denied)));
  }

  Sent& send(std::string_view identity, std::string arguments = "", Origin origin = {},
             Session* session = nullptr) {
    Sent& sent = sent_.emplace_back(
        Call{Identity::parse(identity).value(), std::move(arguments), "s", std::move(origin)});
    calls_.start(pass(session != nullptr ? *session : session_, sent));
    return sent;
  }

  // "ran", or the refusal.
  static std::string end_of(const Sent& sent) {
    run_event_loop([&] { return sent.outcome.has_value(); });
    return *sent.outcome ? "ran" : sent.outcome->error().text;
  }

  void until_asked(std::size_t times) const {
    run_event_loop([&] { return person_.questions.size() == times; });
  }

  void advance(Duration time) {
    clock_.advance(time);
    run_event_loop([] { return true; });
  }

  std::vector<std::string> recorded(std::string_view key) const {
    std::vector<std::string> values;
    for (const std::string& record : stores_.records) {
      if (auto value = Json::trusted(record)[key].string()) values.push_back(std::move(*value));
    }
    return values;
  }

  ScratchFolder folder_;
  FakeStores stores_;
  FakeClock clock_;
  FakePerson person_;
  Gate gate_;
  Session session_;
  std::vector<std::string> ran_;
  std::size_t records_before_run_ = 0;
  std::list<Sent> sent_;
  Tool tool_{[this](const Permit& permit) {
    ran_.push_back(permit.call().identity.name());
    records_before_run_ = stores_.records.size();
    return ready<rpc::Reply>("{}");
  }};
  TaskSet calls_;

 private:
  std::string policy_path() const { return folder_.path() + "/policy.toml"; }

  std::unique_ptr<state::LivePolicy> load_policy() {
    write_policy("closed");
    const std::string& root = folder_.path();
    const state::Workspace workspace{.options = {.policy = policy_path()},
                                     .folders = {root + "/home", root + "/config", root + "/state"},
                                     .store = state::Store(root + "/state"),
                                     .project = {root, root, root}};
    auto policy = std::make_unique<state::LivePolicy>(
        workspace, std::vector{state::PolicySource(
                       {.path = policy_path(), .name = "policy", .anchor = root})});
    policy->reload(state::TrustedCopies());
    if (!policy->loaded()) throw std::runtime_error(policy->notices().at(0));
    return policy;
  }

  Task<> pass(Session& session, Sent& sent) {
    sent.outcome = co_await run_call(session, sent.call, tool_);
  }
};

TEST_F(Pipeline, RecordsAnAllowedCallBeforeItRunsAndAfter) {
  EXPECT_EQ(end_of(send("mcp:s:free")), "ran");
  EXPECT_EQ(records_before_run_, 1U);
  EXPECT_THAT(recorded("outcome"), ElementsAre("started", "ok"));
}

TEST_F(Pipeline, NeitherAsksAboutADeniedCallNorRunsIt) {
  EXPECT_THAT(end_of(send("mcp:s:closed")), HasSubstr("Denied"));
  EXPECT_THAT(person_.questions, IsEmpty());
  EXPECT_THAT(ran_, IsEmpty());
  EXPECT_THAT(recorded("outcome"), ElementsAre("refused"));
}

TEST_F(Pipeline, RunsNothingThatItCannotRecord) {
  stores_.is_trail_full = true;
  EXPECT_THAT(end_of(send("mcp:s:free")), HasSubstr("the disk is full"));
  EXPECT_THAT(ran_, IsEmpty());
}

TEST_F(Pipeline, AsksNobodyAboutWhatItsToolCouldNotDo) {
  tool_.prepare = [](const Call&, const Decision&) {
    return ready<StepEnd>(std::unexpected(Refusal{"futile"}));
  };
  EXPECT_EQ(end_of(send("mcp:s:asked")), "futile");
  EXPECT_THAT(person_.questions, IsEmpty());
}

TEST_F(Pipeline, TakesOnceForOneCall) {
  person_.answer("once");
  person_.answer("deny");
  EXPECT_EQ(end_of(send("mcp:s:asked")), "ran");
  EXPECT_THAT(end_of(send("mcp:s:asked")), HasSubstr("denied it"));
  EXPECT_THAT(ran_, SizeIs(1));
  EXPECT_THAT(recorded("approval"), ElementsAre("once", "deny"));
}

TEST_F(Pipeline, KeepsASessionsAnswerFromAnotherAndSharesALastingOne) {
  person_.answer("session");
  person_.answer("always");
  EXPECT_EQ(end_of(send("mcp:s:mine")), "ran");
  EXPECT_EQ(end_of(send("mcp:s:ours")), "ran");
  EXPECT_EQ(end_of(send("mcp:s:mine")), "ran");

  Session other(gate_);
  EXPECT_THAT(end_of(send("mcp:s:mine", "", {}, &other)), HasSubstr("nobody could be asked"));
  EXPECT_EQ(end_of(send("mcp:s:ours", "", {}, &other)), "ran");
  EXPECT_THAT(recorded("approval"), ElementsAre("session", "always", "grant", "grant"));
}

TEST_F(Pipeline, KeepsForTheSessionAnAnswerThatItCannotStore) {
  stores_.is_read_only = true;
  person_.answer("always");
  EXPECT_EQ(end_of(send("mcp:s:asked")), "ran");
  EXPECT_EQ(end_of(send("mcp:s:asked")), "ran");
  EXPECT_THAT(person_.questions, SizeIs(1));
}

TEST_F(Pipeline, AsksAgainOnceTheToolIsAnother) {
  person_.answer("session");
  EXPECT_EQ(end_of(send("mcp:s:asked")), "ran");
  session_.known_tools.binding = [](const auto&, const auto&) { return "changed"; };
  person_.answer("deny");
  EXPECT_THAT(end_of(send("mcp:s:asked")), HasSubstr("denied it"));
}

TEST_F(Pipeline, ShowsLifeWhileItWaitsAndGivesUpAtTheTimeout) {
  int signs = 0;
  const Sent& sent = send("mcp:s:asked", "", FromRequest{.on_waiting = [&] { ++signs; }});
  until_asked(1);
  for (int second = 0; second < 59; ++second) advance(1s);
  EXPECT_EQ(signs, 5);
  EXPECT_FALSE(sent.outcome);
  advance(1s);
  EXPECT_THAT(end_of(sent), HasSubstr("nobody answered within"));
  EXPECT_THAT(ran_, IsEmpty());
}

TEST_F(Pipeline, LetsALaterDenyBeatAnApproval) {
  const Sent& sent = send("mcp:s:asked");
  until_asked(1);
  write_policy("asked");
  person_.answer("once");
  EXPECT_THAT(end_of(sent), HasSubstr("Denied"));
  EXPECT_THAT(ran_, IsEmpty());
}

TEST_F(Pipeline, RunsNoApprovedCallWhoseMakerHasGone) {
  bool is_there = true;
  const Sent& sent =
      send("mcp:s:asked", "", FromRequest{.until_attended = [&] { return ready(is_there); }});
  until_asked(1);
  is_there = false;
  person_.answer("once");
  EXPECT_THAT(end_of(sent), HasSubstr("its client had gone"));
  EXPECT_THAT(ran_, IsEmpty());
}

TEST_F(Pipeline, RecordsACallThatIsCancelledWhileItWaits) {
  send("mcp:s:asked");
  until_asked(1);
  calls_.cancel_all();
  EXPECT_THAT(recorded("outcome"), ElementsAre("cancelled"));
}

TEST_F(Pipeline, RunsAnAllowedCallWhileAnotherWaitsForTheStore) {
  std::unique_lock locked(stores_.lock);
  person_.answer("once");
  const Sent& waiting = send("mcp:s:asked");
  EXPECT_EQ(end_of(send("mcp:s:free")), "ran");
  EXPECT_FALSE(waiting.outcome);
  locked.unlock();
  EXPECT_EQ(end_of(waiting), "ran");
}

TEST_F(Pipeline, FollowsThePolicyWhileTheStoreCannotBeRead) {
  stores_.is_unreadable = true;
  gate_.follow();
  EXPECT_FALSE(gate_.pins());
  EXPECT_THAT(gate_.notices(), ElementsAre(HasSubstr("it is locked")));
  write_policy("free");
  EXPECT_THAT(end_of(send("mcp:s:free")), HasSubstr("Denied"));

  stores_.is_unreadable = false;
  run_event_loop([&] { return gate_.pins().has_value(); });
  EXPECT_THAT(gate_.notices(), IsEmpty());
}

TEST_F(Pipeline, ReadsTheGrantsAgainAfterItCouldNot) {
  person_.answer("always");
  EXPECT_EQ(end_of(send("mcp:s:asked")), "ran");
  Session other(gate_);
  stores_.is_unreadable = true;
  EXPECT_THAT(end_of(send("mcp:s:asked", "", {}, &other)), HasSubstr("needs approval"));
  stores_.is_unreadable = false;
  EXPECT_EQ(end_of(send("mcp:s:asked", "", {}, &other)), "ran");
}

TEST_F(Pipeline, LetsAllButAWriteOvertakeADeleteThatTakesAWalk) {
  ASSERT_TRUE(make_private_folders(folder_.path() + "/old/inner"));
  send("builtin::delete", R"({"path":"old"})");
  const Sent& last = send("builtin::write", R"({"path":"old/a","content":""})");
  send("mcp:s:free");
  EXPECT_EQ(end_of(last), "ran");
  EXPECT_THAT(ran_, ElementsAre("free", "delete", "write"));
}

TEST_F(Pipeline, HandsAnAgentTheAsksThatItTakes) {
  Call call{Identity(Source::mcp, "s", "asked"), "", "s",
            FromAgentHook{.takes_asks = [](const auto&) { return true; }}};
  EXPECT_THAT(run_to_end(hand_over(session_, call)).value().left, SizeIs(1));
  EXPECT_THAT(person_.questions, IsEmpty());
  EXPECT_THAT(recorded("outcome"), ElementsAre("passed"));
  EXPECT_THAT(recorded("approval"), ElementsAre("agent"));
}

}  // namespace
}  // namespace toolgate::gate

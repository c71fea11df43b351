#include <gmock/gmock.h>

#include "base/async/event_loop.h"
#include "base/os/files.h"
#include "gate/record/audit_log.h"
#include "gate/record/redaction.h"
#include "state/audit/audit_reader.h"
#include "state/audit/trail_files.h"
#include "tests/scratch_folder.h"

namespace toolgate::gate {
namespace {

std::vector<std::string> all_calls(state::AuditReader& reader) {
  std::vector<std::string> calls;
  reader.read_calls(
      true, [](Json) { return true; }, [&](Json call) { calls.emplace_back(call.raw()); });
  return calls;
}

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

struct Recorder {
  Recorder(const ScratchFolder& state, const std::string& id, std::uint64_t most_bytes)
      : session{.id = id},
        log(state::open_trail_files(state.path(), {id, false, [=] { return most_bytes; }}), session,
            secrets, "{}") {}

  SessionInfo session;
  Secrets secrets;
  AuditLog log;
};

std::string recorded(const Secrets& secrets, std::string_view arguments) {
  const Decision allowed{.verdict = Verdict::allow};
  return Redaction(secrets, allowed, Json::trusted(arguments)).arguments();
}

void record_calls(Recorder& recorder, int count) {
  const Call call{.identity = Identity(Source::mcp, "a", "b")};
  const Judgement judgement{{Verdict::allow}};
  for (int i = 0; i < count; ++i) {
    AuditEntry entry(recorder.log, call, judgement);
    ASSERT_TRUE(run_to_end(entry.start()));
    entry.end(CallOutcome::ok);
    run_event_loop([] { return true; });
  }
}

TEST(Audit, ACallThatSpansTwoFilesIsReadAsOne) {
  const ScratchFolder state;
  Recorder log(state, "s", 4000);
  record_calls(log, 5);
  state::AuditReader reader(state::read_trail_files(state.path()));
  EXPECT_THAT(all_calls(reader),
              AllOf(testing::SizeIs(5), testing::Each(HasSubstr(R"("outcome":"ok")"))));
  EXPECT_TRUE(reader.take_problems().empty());
  EXPECT_GT(state::audit_files(state::audit_folder(state.path())).size(), 4U);
}

TEST(Audit, TheSizeCapRemovesOldFilesButNoneThatIsInUse) {
  const ScratchFolder state;
  Recorder idle(state, "idle", 16'000);
  record_calls(idle, 1);
  Recorder busy(state, "busy", 16'000);
  record_calls(busy, 100);
  const auto files = state::audit_files(state::audit_folder(state.path()));
  EXPECT_LE(files.size(), 25U);
  state::AuditReader reader(state::read_trail_files(state.path()));
  EXPECT_THAT(all_calls(reader),
              AllOf(testing::SizeIs(testing::Lt(50U)), testing::Contains(HasSubstr("removed"))));
  EXPECT_THAT(files.front(), HasSubstr("idle"));
}

TEST(Audit, ARecordThatCannotBeReadIsAProblem) {
  const ScratchFolder state;
  std::string lines;
  state::Chain().seal(R"({"v":1,"identity":"mcp:a:b","arguments":{"a":1,"a":2}})", lines);
  ASSERT_TRUE(write_file(state.path() + "/a.jsonl", lines));
  state::AuditReader reader(state::read_audit_folder(state.path()));
  reader.verify();
  EXPECT_THAT(reader.take_problems(), testing::ElementsAre(testing::Field(
                                          &state::AuditProblem::text, HasSubstr("duplicate"))));
}

TEST(Secrets, AreMaskedByValueHoweverEscapedAndByName) {
  Secrets secrets;
  secrets.learn_from({{"DECOY_TOKEN", "decoy-value"}, {"EDITOR", "an-editor"}});
  EXPECT_EQ(recorded(secrets,
                     R"({"a":["x d\u0065coy-value"],"Password":1,"max_tokens":5,"b":"an-editor"})"),
            R"({"a":["x [masked]"],"Password":"[masked]","max_tokens":5,"b":"an-editor"})");
}

TEST(Secrets, AnOrdinaryWordIsNone) {
  const auto is_learnt = [](const std::string& value) {
    Secrets secrets;
    secrets.learn_from({{"DB_PASSWORD", value}});
    return secrets.occur_in(value);
  };
  for (const char* word : {"postgres", "Password", "CHANGEME", "administrator"})
    EXPECT_FALSE(is_learnt(word)) << word;
  for (const char* secret :
       {"postgres1", "xkqzvbwm", "aBcoDeFu", "abcdefghijklmnop", "open-sesame"})
    EXPECT_TRUE(is_learnt(secret)) << secret;
}

TEST(Secrets, AreMaskedInAResultThatOtherwiseKeepsItsBytes) {
  Secrets secrets;
  secrets.learn("12345678/9");
  EXPECT_EQ(secrets.mask_json(R"({"a": [ 12345678, "x12345678\/9" ], "b":"\u0041"})"),
            R"({"a": [ 12345678, "x[masked]" ], "b":"\u0041"})");
}

TEST(Secrets, AreMaskedInKeysThatStayDistinct) {
  Secrets secrets;
  secrets.learn("decoy-one");
  secrets.learn("decoy-two");
  const std::string text = R"({"decoy-one":1,"decoy-two":2,"[masked] #1":3,"a":4})";
  const std::string shown = R"({"[masked] #1":1,"[masked] #2":2,"[masked] #1 #3":3,"a":4})";
  EXPECT_EQ(secrets.mask_json(text), shown);
  EXPECT_EQ(recorded(secrets, text), shown);
}

TEST(Secrets, AStringThatCannotBeDecodedIsMaskedWhole) {
  Secrets secrets;
  secrets.learn("decoy-one");
  EXPECT_EQ(secrets.mask_json(R"(["decoy-one \ud83d","\ud83d"])"), R"(["[masked]","\ud83d"])");
}

TEST(Secrets, AreMaskedInUrlsAndHeaders) {
  EXPECT_EQ(recorded({}, R"(["https://u:p@h.test/a@b?q=1&access_token=x&r","Bearer x"])"),
            R"(["https://[masked]@h.test/a@b?q=1&access_token=[masked]&r","Bearer [masked]"])");
}

TEST(Secrets, ARecordStaysSmallAndKeepsWhatFollowsALongValue) {
  const std::string many = json_string_array(std::vector<std::string>(100'000, "item"));
  const std::string text = JsonObject()
                               .string("long", std::string(1'000'000, 'x'))
                               .string("path", "a")
                               .raw("many", many)
                               .take();
  const std::string kept = recorded({}, text);
  EXPECT_LT(kept.size(), 70'000U);
  EXPECT_TRUE(Json::parse(kept));
  EXPECT_THAT(kept,
              AllOf(HasSubstr(R"("path":"a")"), HasSubstr("left out"), Not(HasSubstr("xxx"))));
}

}  // namespace
}  // namespace toolgate::gate

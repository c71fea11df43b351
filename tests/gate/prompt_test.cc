#include "gate/approval/prompt.h"

#include <gmock/gmock.h>

#include "base/diff.h"

namespace toolgate::gate {
namespace {

using testing::ElementsAre;

Prompt prompt_for(const JudgedEffect& effect, const std::string& arguments = "") {
  const KnownTools tools{
      [](const auto&, const std::string& identity) { return identity; },
      [](const auto&) { return std::vector<std::string>{"mcp:s:a", "mcp:s:b"}; }};
  const Places places{.home = "/home/u", .project = "/home/u/p"};
  const Secrets secrets;
  const Call call{
      .identity = Identity(Source::mcp, "s", "a"), .arguments_text = arguments, .server = "s"};
  return make_prompt(call, {Verdict::ask, {effect}}, {effect}, {places, tools, secrets});
}

TEST(Prompt, OffersAFolderButNeverHome) {
  EXPECT_THAT(prompt_for({.kind = EffectKind::write, .target = "/home/u/p/src/a"}).question.choices,
              ElementsAre("deny", "once", "session", "always", "session-folder", "always-folder"));
  EXPECT_THAT(prompt_for({.kind = EffectKind::write, .target = "/home/u/a"}).question.choices,
              ElementsAre("deny", "once", "session", "always"));
}

TEST(Prompt, BindsEachToolOfAServerToItsOwnDefinition) {
  const Prompt prompt = prompt_for({.target = "mcp:s:a"});
  EXPECT_EQ(prompt.offers.back().choice, "always-server");
  EXPECT_THAT(prompt.offers.back().grants, ElementsAre(testing::Field(&Grant::binding, "mcp:s:a"),
                                                       testing::Field(&Grant::binding, "mcp:s:b")));
}

TEST(Prompt, OffersACommandsPrefixAndShowsThePartThatAsked) {
  const Prompt prompt = prompt_for({.kind = EffectKind::exec,
                                    .target = "git push -u",
                                    .part = "git 'push' -u",
                                    .prefix = "git push"});
  EXPECT_THAT(prompt.question.text, testing::HasSubstr("«git 'push' -u»"));
  EXPECT_THAT(prompt.offers.back().grants, ElementsAre(testing::Field(&Grant::target, "git push")));
}

TEST(Prompt, ShowsEditsAsDiffsAndKeepsValuesOnTheirLine) {
  const std::string arguments =
      R"({"path":"a\nIt asks\u001b[2J","edits":[{"oldText":"same\nold","newText":"same\nnew"}]})";
  EXPECT_THAT(prompt_for({.target = "mcp:s:a"}, arguments).question.text,
              testing::HasSubstr("?\n  path: a\\nIt asks\\x1B[2J\n"
                                 "  edit:\n      same\n    - old\n    + new\nIt asks because"));
}

TEST(Grant, AnswersOnlyTheAskThatItWasGivenFor) {
  const Grant grant{.kind = EffectKind::write, .target = "/p/src", .includes_below = true};
  const JudgedEffect asked{
      .kind = EffectKind::write, .target = "/p/src/a", .verdict = Verdict::ask};
  const auto covers_with = [&](auto JudgedEffect::* field, auto value) {
    JudgedEffect changed = asked;
    changed.*field = value;
    return covers(grant, changed);
  };
  EXPECT_TRUE(covers(grant, asked));
  EXPECT_FALSE(covers_with(&JudgedEffect::target, "/p/src2/a"));
  EXPECT_FALSE(covers_with(&JudgedEffect::kind, EffectKind::remove));
  EXPECT_FALSE(covers_with(&JudgedEffect::verdict, Verdict::deny));
  EXPECT_FALSE(covers_with(&JudgedEffect::cause, "src/migrations"));
  EXPECT_FALSE(covers_with(&JudgedEffect::rememberable, false));
}

TEST(Diff, LeavesOutDistantUnchangedLines) {
  EXPECT_EQ(line_diff("1\n2\n3\n4\n5\n", "1\n2\n3\n4\nfive\n"), "  …\n  3\n  4\n- 5\n+ five\n");
  EXPECT_EQ(line_diff("", "a\n"), "+ a\n");
}

TEST(Diff, ShowsAChangeToTheLastLineBreak) {
  EXPECT_EQ(line_diff("a\n", "a"), "- a\n+ a\n\\ No line break at the end\n");
  EXPECT_EQ(line_diff("a", "b"), "- a\n+ b\n");
  EXPECT_EQ(fragment_diff("# check\n", "# check"), "  # check\n- \n");
}

TEST(Diff, MarksAChangeWheneverTheTextsDiffer) {
  const std::vector<std::string> texts{"", "\n", "\n\n", "a", "a\n", "a\r\n", "a\n\n", "\na"};
  for (const auto diff : {line_diff, fragment_diff}) {
    for (const std::string& before : texts) {
      for (const std::string& after : texts) {
        const std::string shown = diff(before, after);
        EXPECT_EQ(shown.contains('+') || shown.contains('-'), before != after) << shown;
      }
    }
  }
}

}  // namespace
}  // namespace toolgate::gate

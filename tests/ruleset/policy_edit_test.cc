#include "ruleset/syntax/policy_edit.h"

#include <algorithm>
#include <random>

#include <gmock/gmock.h>

#include "base/text.h"

namespace toolgate {
namespace {

std::string text_or_error(const Result<std::string>& edited) {
  return edited ? *edited : "error: " + edited.error().message;
}

std::string with_x(const std::string& text, std::optional<Verdict> verdict,
                   const std::string& agent = "") {
  return text_or_error(with_pattern("p.toml", text, {.agent = agent}, "mcp:x", verdict));
}

// Rows are written with single quotes around what was there, so that the new text stands out.
struct EditRow {
  std::string before;
  std::string after;
  std::string agent;
};

const std::vector<EditRow>& denying_rows() {
  static const std::vector<EditRow> rows{
      // Missing tables.
      {"", "[tools]\ndeny = [\"mcp:x\"]\n"},
      {"# é\n", "# é\n\n[tools]\ndeny = [\"mcp:x\"]\n"},
      {"[read]\ndeny = 'a' # b", "[read]\ndeny = 'a' # b\n\n[tools]\ndeny = [\"mcp:x\"]\n"},
      {"[tools]\nallow = 'mcp:x'\n",
       "[tools]\nallow = 'mcp:x'\n\n[agents.claude.tools]\ndeny = [\"mcp:x\"]\n", "claude"},
      {"agents.a.read.deny = 'b'\n",
       "agents.a.read.deny = 'b'\n\n[agents.a.tools]\ndeny = [\"mcp:x\"]\n", "a"},
      {"", "[agents.\"a.b\".tools]\ndeny = [\"mcp:x\"]\n", "a.b"},
      // Missing keys.
      {"[tools] # a\n\n[read]\n", "[tools] # a\ndeny = [\"mcp:x\"]\n\n[read]\n"},
      {"[tools]\n  ask = [\n'mcp:a', # ]\n] # b\n# c\n[read]\n",
       "[tools]\n  ask = [\n'mcp:a', # ]\n] # b\n  deny = [\"mcp:x\"]\n# c\n[read]\n"},
      // Dotted keys.
      {"tools.ask = 'mcp:a' # b\n[read]\n",
       "tools.ask = 'mcp:a' # b\ntools.deny = [\"mcp:x\"]\n[read]\n"},
      {"[agents]\n'a' . tools.'ask' = []",
       "[agents]\n'a' . tools.'ask' = []\n'a' . tools.deny = [\"mcp:x\"]", "a"},
      // Inline tables.
      {"tools = {}", "tools = { deny = [\"mcp:x\"] }"},
      {"tools = { ask = 'mcp:a' } # b", "tools = { deny = [\"mcp:x\"], ask = 'mcp:a' } # b"},
      {"tools = { ask = 'mcp:é😀', deny = ['mcp:b'] }",
       "tools = { ask = 'mcp:é😀', deny = ['mcp:b', \"mcp:x\"] }"},
      {"agents = { b = {} }", "agents = { a.tools.deny = [\"mcp:x\"], b = {} }", "a"},
      {"agents.a = { tools.ask = [] }", "agents.a = { tools.deny = [\"mcp:x\"], tools.ask = [] }",
       "a"},
      // A lone string.
      {"tools.deny = 'mcp:a' # b\n", "tools.deny = [\n  'mcp:a', # b\n  \"mcp:x\",\n]\n"},
      {"tools.deny = '''mcp:a''''\n", "tools.deny = ['''mcp:a'''', \"mcp:x\"]\n"},
      {"tools.deny = \"mcp:a\\\"#]\"\n", "tools.deny = [\"mcp:a\\\"#]\", \"mcp:x\"]\n"},
      {"tools.deny = 'mcp:x'\n", "tools.deny = 'mcp:x'\n"},
      {"tools.allow = 'mcp:x' # a\n", "tools.allow = []\ntools.deny = [\n  \"mcp:x\", # a\n]\n"},
      // Lists.
      {"tools.deny = []", "tools.deny = [\"mcp:x\"]"},
      {"tools.deny = ['mcp:*', '!mcp:x']", "tools.deny = ['mcp:*', \"mcp:x\"]"},
      {"tools.deny = [ # a\n]", "tools.deny = [ # a\n  \"mcp:x\",\n]"},
      {"tools.deny = [\n\t'mcp:a', # 'b',\n]",
       "tools.deny = [\n\t'mcp:a', # 'b',\n\t\"mcp:x\",\n]"},
      {"tools.deny = [\n  'mcp:a' # b\n]", "tools.deny = [\n  'mcp:a', # b\n  \"mcp:x\"\n]"},
  };
  return rows;
}

TEST(PolicyEdit, AddsAPatternHoweverTheSectionIsWritten) {
  for (const auto& [before, after, agent] : denying_rows())
    EXPECT_EQ(with_x(before, Verdict::deny, agent), after);
}

TEST(PolicyEdit, KeepsAByteOrderMarkAndCrlf) {
  const std::string mark = "\xEF\xBB\xBF";
  for (const auto& [before, after, agent] : denying_rows()) {
    EXPECT_EQ(with_x(mark + before, Verdict::deny, agent), mark + after);
    if (!before.contains('\n')) continue;
    EXPECT_EQ(with_x(mark + replace_all(before, "\n", "\r\n"), Verdict::deny, agent),
              mark + replace_all(after, "\n", "\r\n"));
  }
}

TEST(PolicyEdit, RemovesAPatternButNoComment) {
  const std::vector<EditRow> rows{
      {"['mcp:x']", "[]"},
      {"['mcp:x', 'mcp:a']", "['mcp:a']"},
      {"['mcp:a', 'mcp:x']", "['mcp:a']"},
      {"[ 'mcp:a', 'mcp:x' ]", "[ 'mcp:a' ]"},
      {R"(['mcp:x', 'mcp:a', "mcp:\u0078", 'mcp:b'])", "['mcp:a', 'mcp:b']"},
      {"[\n  'mcp:x',\n  'mcp:a',\n]", "[\n  'mcp:a',\n]"},
      {"[\r\n  'mcp:a',\r\n  'mcp:x'\r\n]", "[\r\n  'mcp:a',\r\n]"},
      {"[\n  'mcp:x', # 'mcp:x'\n]", "[\n  # \"mcp:x\": 'mcp:x'\n]"},
      {"[\n  # a\n  'mcp:x',\n]", "[\n  # \"mcp:x\": a\n]"},
      {"['mcp:x' # a\n, 'mcp:b']", "[# \"mcp:x\": a\n 'mcp:b']"},
      {"['mcp:x:y', '!mcp:x']", "['mcp:x:y', '!mcp:x']"},
  };
  for (const EditRow& row : rows)
    EXPECT_EQ(with_x("tools.ask = " + row.before, std::nullopt), "tools.ask = " + row.after);
}

TEST(PolicyEdit, KeepsEachCommentWithItsOwnPattern) {
  const std::vector<EditRow> rows{
      // Beside it.
      {"ask = [\n  'mcp:x',  # x\n  'mcp:a',\n]\ndeny = ['mcp:b']",
       "ask = [\n  'mcp:a',\n]\ndeny = [\n  'mcp:b',\n  \"mcp:x\",  # x\n]"},
      {"ask = ['mcp:x'] # x\n\tdeny = [\n\t\t'mcp:b' # b\n\t]",
       "ask = []\n\tdeny = [\n\t\t'mcp:b', # b\n\t\t\"mcp:x\", # x\n\t]"},
      // Above it.
      {"ask = [ # all\n  # x\n  # x too\n  'mcp:x',\n  # a\n  'mcp:a',\n]\ndeny = []",
       "ask = [ # all\n  # a\n  'mcp:a',\n]\ndeny = [\n  # x\n  # x too\n  \"mcp:x\",\n]"},
      // About several.
      {"ask = [\n  # both\n  'mcp:x',\n  'mcp:a',\n]\ndeny = []",
       "ask = [\n  # both\n  'mcp:a',\n]\ndeny = [\"mcp:x\"]"},
      {"ask = ['mcp:a', 'mcp:x'] # both\ndeny = []", "ask = ['mcp:a'] # both\ndeny = [\"mcp:x\"]"},
      // Another's, where it arrives.
      {"deny = ['mcp:b'] # b", "deny = [\n  'mcp:b', # b\n  \"mcp:x\",\n]"},
      {"deny = ['mcp:b', # b\n]", "deny = [\n  'mcp:b', # b\n  \"mcp:x\",\n]"},
      // It is there already.
      {"ask = 'mcp:x' # x\ndeny = 'mcp:x'", "ask = [] # \"mcp:x\": x\ndeny = 'mcp:x'"},
  };
  for (const EditRow& row : rows) {
    for (const std::string_view line_break : {"\n", "\r\n"}) {
      EXPECT_EQ(with_x(replace_all("[tools]\n" + row.before, "\n", line_break), Verdict::deny),
                replace_all("[tools]\n" + row.after, "\n", line_break));
    }
  }
}

TEST(PolicyEdit, SetsADefault) {
  const auto denying = [](const std::string& text) {
    return text_or_error(with_default("p.toml", text, {.kind = EffectKind::net}, Verdict::deny));
  };
  EXPECT_EQ(denying(""), "[net]\ndefault = \"deny\"\n");
  EXPECT_EQ(denying("[net]\ndefault = 'ASK' # a\n"), "[net]\ndefault = \"deny\" # a\n");
  EXPECT_EQ(denying("net = { ask = 'a.test' }"), "net = { default = \"deny\", ask = 'a.test' }");
}

TEST(PolicyEdit, EscapesWhatTomlRefusesOrATerminalWouldActOn) {
  const std::string override_mark{'\xE2', '\x80', '\xAE'};
  EXPECT_EQ(text_or_error(with_pattern("p.toml", "", {.kind = EffectKind::write},
                                       "é\x7F" + override_mark, Verdict::deny)),
            "[write]\ndeny = [\"é\\u007F\\u202E\"]\n");
}

std::string with_x_and_y(const std::string& text, const std::string& agent = "",
                         const std::string& x = "mcp:x") {
  ListAddition addition{{"tools", "deny"}, {{x, "one"}, {"mcp:y", "two"}}};
  if (!agent.empty()) addition.path = {"agents", agent, "tools", "deny"};
  return text_or_error(with_longer_lists("p.toml", text, {addition}));
}

TEST(PolicyEdit, AppendsElementsWithTheirComments) {
  const std::string lines = "\n  \"mcp:x\",  # one\n  \"mcp:y\",  # two\n]";
  EXPECT_EQ(with_x_and_y(""), "[tools]\ndeny = [" + lines + "\n");
  const std::vector<EditRow> rows{
      {"[]", "["},
      {"'mcp:a'", "[\n  'mcp:a',"},
      {"['mcp:a', 'mcp:b',]", "[\n  'mcp:a', 'mcp:b',"},
      {"[\n  'mcp:a' # ]\n]", "[\n  'mcp:a', # ]"},
  };
  for (const EditRow& row : rows)
    EXPECT_EQ(with_x_and_y("tools.deny = " + row.before), "tools.deny = " + row.after + lines);
  for (const EditRow& row : denying_rows()) {
    const std::string text = with_x_and_y(row.before, row.agent);
    EXPECT_THAT(text, testing::HasSubstr(lines));
    EXPECT_EQ(std::ranges::count(text, '#'), std::ranges::count(row.before, '#') + 2) << text;
  }
}

TEST(PolicyEdit, AppendsNothingUnlessEveryElementReadsBack) {
  EXPECT_THAT(with_x_and_y("", "", "mcp:\xFF"),
              testing::StartsWith("error: p.toml: tools.deny cannot be changed"));
}

TEST(PolicyEdit, SaysWhyItChangesNothing) {
  using testing::StartsWith;
  EXPECT_THAT(with_x("[tools", Verdict::deny), StartsWith("error: p.toml:1:"));
  EXPECT_THAT(with_x("tools.alow = []", Verdict::deny), testing::HasSubstr("unknown key"));
  EXPECT_THAT(text_or_error(with_pattern("p.toml", "", {}, "mpc:x", Verdict::deny)),
              StartsWith("error: the change would break the policy"));
  EXPECT_THAT(text_or_error(with_pattern("p.toml", "", {}, "mcp:\xFF", Verdict::deny)),
              StartsWith("error: p.toml: tools.deny cannot be changed"));
}

TEST(PolicyEdit, AnySeriesOfEditsSucceedsAndKeepsEveryComment) {
  std::seed_seq seed{7};
  std::mt19937 random(seed);
  for (const EditRow& row : denying_rows()) {
    std::string text = row.before;
    for (int step = 0; step < 40; ++step) {
      const std::string pattern = format("mcp:{}", "abx"[random() % 3]);
      std::optional<Verdict> verdict;
      if (const auto pick = random() % 4; pick < 3) verdict = static_cast<Verdict>(pick);
      const auto edited = with_pattern("p.toml", text, {.agent = row.agent}, pattern, verdict);
      ASSERT_TRUE(edited) << text << '\n' << edited.error().message;
      text = *edited;
      ASSERT_EQ(std::ranges::count(text, '#'), std::ranges::count(row.before, '#')) << text;
    }
  }
}

}  // namespace
}  // namespace toolgate

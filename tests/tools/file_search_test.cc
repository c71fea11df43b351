#include <cstdio>
#include <random>
#include <vector>

#include <gmock/gmock.h>

#include "base/os/fd.h"
#include "base/text.h"
#include "tests/tools/file_tools_fixture.h"
#include "tools/files/line_matcher.h"

namespace toolgate::tools {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using namespace std::string_literals;

class FileSearch : public ScratchProject {
 protected:
  std::string search(std::string_view tool, std::string_view pattern, std::string_view path = "",
                     std::string_view more = "{}") const {
    return call(tool, path, Json::trusted(more).with("pattern", json_quote(pattern)));
  }

  std::string output_of(std::string_view folder, std::string_view command) const {
    const std::string line = format("cd {} && env -i PATH=\"$PATH\" GIT_CONFIG_NOSYSTEM=1 {}",
                                    shell_words({at(folder)}), command);
    FILE* pipe = popen(line.c_str(), "r");  // NOLINT(bugprone-command-processor)
    const std::string output = read_to_end(fileno(pipe));
    EXPECT_EQ(pclose(pipe), 0) << line;
    return output;
  }

  // Up to `most` of the pieces, and at least one.
  std::string some(const std::vector<std::string>& pieces, unsigned most,
                   std::string_view between) {
    std::vector<std::string> chosen(1 + random() % most);
    for (std::string& piece : chosen) piece = pieces[random() % pieces.size()];
    return join(chosen, between);
  }

  std::mt19937 random{5};  // NOLINT(bugprone-random-generator-seed)
};

std::vector<std::string_view> sorted_lines(std::string_view text) {
  auto lines = split(text.starts_with("No files match") ? "" : text, '\n');
  std::ranges::sort(lines);
  return lines;
}

TEST_F(FileSearch, GlobKnowsEachWildcard) {
  for (const char* path :
       {"a.c", "b.h", "s/a.c", "s/t/b.cc", ".dot/c.c", ".git/d.c", "denied.c", "denied/e.c"}) {
    put(path, "");
  }
  const std::string cases[][2] = {
      {"*.c", ".dot/c.c\na.c\ns/a.c\n"},
      {"./*.c", "a.c\n"},
      {"s/*", "s/a.c\n"},
      {"s/**", "s/a.c\ns/t/b.cc\n"},
      {"**/b.*", "b.h\ns/t/b.cc\n"},
      {"s/**/?.{c,{cc,h}}", "s/a.c\ns/t/b.cc\n"},
      {"[!ac].?", "b.h\n"},
      {at("*.h"), "b.h\n"},
  };
  for (const auto& [pattern, paths] : cases) EXPECT_EQ(search("glob", pattern), paths) << pattern;
  EXPECT_EQ(search("glob", "t/*", "s"), "s/t/b.cc\n");
  EXPECT_THAT(search("glob", "../*", "s"), HasSubstr("leads out of"));
  EXPECT_THAT(search("glob", at("*"), "s"), HasSubstr("leads out of"));
  EXPECT_THAT(search("glob", "[a"), HasSubstr("never closed"));
  EXPECT_THAT(search("glob", replace_all(std::string(40, 'x'), "x", "{a,b}")),
              HasSubstr("choices"));
}

TEST_F(FileSearch, IgnoresWhatGitIgnores) {
  const std::vector<std::string> folders{"a", "b", "ab"};
  const std::vector<std::string> files{"x.c", "y.o", "1", "#h", "!n", "s ", "a.c"};
  const std::vector<std::string> names{"a",   "b",     "*",     "**",          "a*",   "*.c",
                                       "?.o", "[a-b]", "[!a]*", "#h",          "\\#h", "\\!n",
                                       "s ",  "s\\ ",  "?**",   "[[:digit:]]", "."};
  for (int i = 0; i < 80; ++i) put(some(folders, 3, "/") + '/' + some(files, 1, ""), "");
  for (const std::string& file : files) put(file, "");
  put("a/x.c", "");
  output_of("", "git init -q");
  for (int round = 0; round < 60; ++round) {
    std::string all;
    for (const char* file : {".git/info/exclude", ".gitignore", "a/.gitignore", "a/b/.gitignore"}) {
      std::string text = some({"", "", "\uFEFF"}, 1, "");
      for (auto lines = random() % 4; lines > 0; --lines) {
        text += some({"", "", "", "!", "/", "!/"}, 1, "");
        text += some(names, 3, "/");
        text += some({"\n", "\n", "\r\n", "/\n", "  \n"}, 1, "");
      }
      put(file, text);
      all += format("{}:\n{}", file, text);
    }
    const std::string expected = output_of("", "git ls-files --others --exclude-standard");
    ASSERT_EQ(sorted_lines(search("glob", "*")), sorted_lines(expected)) << all;
    // A folder that is asked for by name is searched even if it is ignored.
    if (!expected.contains("\na/")) continue;
    ASSERT_EQ(sorted_lines(search("glob", "*", "a")),
              sorted_lines(output_of("", "git ls-files --others --exclude-standard a")))
        << all;
  }
}

TEST_F(FileSearch, IgnoredFilesCanBeAskedFor) {
  put(".gitignore", "out/\n*.o\n");
  for (const char* path : {"out/a", "out/b.o", "inner/.git/HEAD", "inner/c.o"}) put(path, "hit");
  EXPECT_EQ(search("grep", "hit"), "inner/c.o:1:hit\n");
  EXPECT_EQ(search("grep", "hit", "out"), "out/a:1:hit\n");
  EXPECT_EQ(search("grep", "hit", "", R"({"include_ignored":true,"files_only":true})"),
            "inner/c.o\nout/a\nout/b.o\n");
}

TEST_F(FileSearch, GrepTakesItsOptions) {
  put("a.c", "\uFEFFone\r\nf(x)\r\nthree\n4\n5\n6\nONE");
  put("b.h", "one\n");
  put("binary", "one\0"s);
  put("denied/c", "one\n");
  put("denied.c", "one\n");
  EXPECT_EQ(search("grep", "^one$"), "a.c:1:one\nb.h:1:one\n");
  EXPECT_EQ(search("grep", "one", "", R"({"glob":"!*.c"})"), "b.h:1:one\n");
  EXPECT_EQ(search("grep", "one", "", R"({"glob":"*.c","ignore_case":true,"context":1})"),
            "a.c:1:one\na.c-2-f(x)\n--\na.c-6-6\na.c:7:ONE\n");
  EXPECT_EQ(search("grep", "f(", "a.c", R"({"literal":true})"), "a.c:2:f(x)\n");
  EXPECT_THAT(search("grep", "f("), StartsWith("error: The pattern is not a valid RE2"));
  EXPECT_THAT(search("grep", "^$|e\\s4"), StartsWith("No matches."));
  EXPECT_THAT(search("grep", "one", "binary"), HasSubstr("is binary"));
}

TEST_F(FileSearch, GrepAgreesWithSystemGrepAcrossWindows) {
  std::string text;
  while (text.size() < 400'000)
    text += some({"a", "b", "c", "d", " "}, 60, "") + some({"\n", "\n\n"}, 1, "");
  put("f", text);
  for (const char* pattern : {"abcdab", "^dddd", "cab a$", "aaaaaa|bbbbbb"}) {
    EXPECT_EQ(search("grep", pattern, "f", R"({"context":2})"),
              output_of("", format("grep -EHn -C2 '{}' f", pattern)));
  }
}

TEST_F(FileSearch, GrepSearchesALineLongerThanItsWindow) {
  const std::string filler(4 * 1024 * 1024 - 3, 'x');
  put("f", "a\ns" + filler + "needle" + filler + "e\nlast\n");
  EXPECT_THAT(search("grep", "needle"),
              testing::MatchesRegex("f:2:.line cut. …x+needlex+… .line cut.\n"));
  EXPECT_EQ(search("grep", "^x|x$|last"), "f:3:last\n");
  EXPECT_THAT(search("grep", "xe$"), StartsWith("f:2:"));
}

TEST_F(FileSearch, OutputIsInOrderAndCapped) {
  std::string all;
  for (int i = 1000; i < 2500; ++i) {
    const std::string path = format("{}/{}", i / 10, i);
    put(path, "a line that is found\n");
    all += path + ":1:a line that is found\n";
  }
  const std::string found = search("grep", "found");
  const std::size_t mark = found.find("[Cut after");
  ASSERT_LT(mark, all.size());
  EXPECT_GT(mark, 20'000);
  EXPECT_EQ(found.substr(0, mark), all.substr(0, mark));
}

TEST_F(FileSearch, TheWordFilterNeverHidesAMatch) {
  int matched = 0;
  int filtered = 0;
  for (int round = 0; round < 3000; ++round) {
    const std::string pattern = some({"ab", "K", "s", "É", "é", "|", "b?", "(ab|ks)", "(a|)",
                                      "[aK]", ".", "a*", "(?i)", "\\b", "(ab){2}", "\u212A", "_"},
                                     5, "");
    const LineMatcher matcher(pattern, round % 2 == 0);
    ASSERT_TRUE(matcher.check()) << pattern;
    for (int i = 0; i < 10; ++i) {
      std::string text = some({"ab", "AB", "a", "k", "K", "s", "É", "é", "_", "-----"}, 20, "");
      if (i == 0) text = replace_all(replace_all(text, "k", "\u212A"), "s", "\u017F");
      const bool matches = matcher.find(text, 0, text.size()).has_value();
      ASSERT_TRUE(!matches || matcher.may_match(text)) << pattern << " in " << text;
      matched += matches ? 1 : 0;
      filtered += matcher.may_match(text) ? 0 : 1;
    }
  }
  EXPECT_GT(matched, 1000);
  EXPECT_GT(filtered, 1000);
}

}  // namespace
}  // namespace toolgate::tools

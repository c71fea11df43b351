#include "ruleset/syntax/glob.h"

#include <fnmatch.h>

#include <algorithm>
#include <random>

#include <gtest/gtest.h>

#include "ruleset/engine/glob_index.h"

namespace toolgate {
namespace {

std::vector<std::string> all_texts(const std::vector<std::string>& alphabet, int longest) {
  std::vector<std::string> texts{""};
  for (std::size_t from = 0; longest > 0; --longest) {
    for (const std::size_t end = texts.size(); from < end; ++from) {
      for (const std::string& letter : alphabet) texts.push_back(texts[from] + letter);
    }
  }
  return texts;
}

TEST(Glob, AgreesWithFnmatchOnEveryShortInput) {
  const auto names = all_texts({"a", "b", "*"}, 4);
  for (const std::string& glob : all_texts({"a", "b", "*", "?", "[!a]", "[a-b]", "\\*"}, 4)) {
    ASSERT_TRUE(check_glob(glob)) << glob;
    for (const std::string& name : names) {
      ASSERT_EQ(glob_matches(glob, name), fnmatch(glob.c_str(), name.c_str(), 0) == 0)
          << glob << " on " << name;
    }
  }
}

TEST(Glob, TakesWholeCharacters) {
  EXPECT_TRUE(glob_matches("caf?", "café"));
  EXPECT_FALSE(glob_matches("caf??", "café"));
  EXPECT_TRUE(glob_matches("[α-ω]", "λ"));
  EXPECT_TRUE(glob_matches("a?b", "a\377b"));
}

TEST(Glob, ManyStarsDoNotTakeExponentialTime) {
  std::string glob;
  for (int stars = 0; stars < 200; ++stars) glob += "*a";
  EXPECT_FALSE(glob_matches(glob + "b", std::string(5000, 'a')));
}

TEST(Glob, EscapedTextMatchesOnlyItself) {
  const auto texts = all_texts({"a", "*", "?", "[", "]", "\\"}, 3);
  for (const std::string& text : texts) {
    for (const std::string& other : texts) {
      ASSERT_EQ(glob_matches(escape_glob(text), other), text == other) << text << " on " << other;
    }
  }
}

TEST(GlobIndex, FindsExactlyTheGlobsThatMatch) {
  auto globs = all_texts({"a", "b", "*", "?"}, 5);
  std::ranges::shuffle(globs, std::mt19937(globs.size()));
  GlobIndex index;
  for (std::uint32_t id = 0; id < globs.size(); ++id) index.add(globs[id], id);

  for (const std::string& name : all_texts({"a", "b"}, 6)) {
    std::pmr::vector<std::uint32_t> expected;
    for (std::uint32_t id = 0; id < globs.size(); ++id) {
      if (glob_matches(globs[id], name)) expected.push_back(id);
    }
    std::pmr::vector<std::uint32_t> found;
    index.match(name, found);
    std::ranges::sort(found);
    ASSERT_EQ(found, expected) << name;
  }
}

}  // namespace
}  // namespace toolgate

#include "base/text.h"

#include <gtest/gtest.h>

namespace toolgate {
namespace {

TEST(Text, ShowsWhatATerminalWouldActOn) {
  EXPECT_EQ(visible("a\x1b[2J\r\n\xE2\x80\xAE\xE2\x80\xAC"
                    "é\xFF\xC2\x9B"),
            R"(a\x1B[2J\r\n\u{202E}\u{202C}é\xFF\u{9B})");
  EXPECT_EQ(visible_lines("a\n\tb\r"), "a\n\tb\\r");
}

TEST(Text, CutsBetweenCharactersWithAMark) {
  EXPECT_EQ(cut("aéb", 2), "a… [3 more bytes]");
  EXPECT_EQ(cut("aéb", 4), "aéb");
}

TEST(Text, QuotesWordsForAShell) {
  EXPECT_EQ(shell_words({"a/b.c", "", "it's $(x)"}), R"sh(a/b.c '' 'it'\''s $(x)')sh");
}

}  // namespace
}  // namespace toolgate

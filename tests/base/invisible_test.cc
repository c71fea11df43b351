#include "base/invisible.h"

#include <gmock/gmock.h>

#include "base/format.h"
#include "base/text.h"

namespace toolgate {
namespace {

TEST(Invisible, MarksEachRunAsItIsOrEscaped) {
  EXPECT_EQ(with_invisible_marked("\"a\u200Bb\""), "\"a⟨U+200B⟩b\"");
  EXPECT_EQ(with_invisible_marked(R"(["a\u202e","\udb40\udc49\udb40\udc4a\u200D!"])"),
            R"(["a⟨U+202E⟩","⟨U+E0049 and 2 more⟩!"])");
  EXPECT_EQ(with_invisible_marked("\"\U0001F600\uFE01\uFE02\uFE03\""),
            "\"\U0001F600⟨U+FE01 and 2 more⟩\"");
  EXPECT_EQ(with_invisible_marked("\"a\u200Db\uFEFF\""), "\"a⟨U+200D⟩b⟨U+FEFF⟩\"");
}

TEST(Invisible, IsFoundAtAnyPlaceInALongText) {
  for (std::size_t before = 0; before < 140; ++before) {
    for (const std::string_view spelling : {"\u200B", R"(\u200b)"}) {
      const std::string text =
          format(R"("{}{}{}")", std::string(before, 'a'), spelling, std::string(70, 'b'));
      EXPECT_TRUE(with_invisible_marked(text).has_value()) << text;
    }
  }
}

TEST(Invisible, LeavesWhatWritingNeeds) {
  for (const std::string_view json :
       {R"("an escaped \\u200b")", "\"\uFEFFstart\"", "\"می\u200Cخواهم\"", "\"ก\u200Bข\"",
        "\"\u2764\uFE0F\u200D\U0001F525\"", "\"1\uFE0F\u20E3\"",
        "\"\U0001F3F4\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F\""})
    EXPECT_EQ(with_invisible_marked(json), std::nullopt) << json;
}

TEST(Invisible, EveryCodePointHasItsBytes) {
  for (const std::uint32_t value : {0x41U, 0x80U, 0x7FFU, 0x800U, 0xFFFFU, 0x10000U, 0x10FFFFU}) {
    EXPECT_TRUE(is_utf8(utf8_of(value))) << value;
    EXPECT_EQ(first_character(utf8_of(value)).code_point, value);
  }
}

}  // namespace
}  // namespace toolgate

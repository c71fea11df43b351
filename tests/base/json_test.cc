#include "base/json.h"

#include <array>
#include <random>
#include <set>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "base/json_scanner.h"

namespace toolgate {
namespace {

using testing::HasSubstr;

std::string problem_of(std::string_view text) {
  const auto parsed = Json::parse(text);
  return parsed ? "none" : parsed.error().message;
}

TEST(Json, NamesWhatIsWrong) {
  EXPECT_THAT(problem_of(R"({"a":1,"\u0061":2})"), HasSubstr("duplicate key \"a\""));
  EXPECT_THAT(problem_of("\"\xC0\x80\""), HasSubstr("invalid UTF-8"));
  EXPECT_THAT(problem_of(R"("\ud83d")"), HasSubstr("lone surrogate"));
  EXPECT_THAT(problem_of(std::string_view("1\0x", 3)), HasSubstr("text after the value"));
  EXPECT_THAT(problem_of("[1,"), HasSubstr("unexpected end at byte 3"));
  EXPECT_THAT(problem_of(std::string(100'000, '[')), HasSubstr("limit of 128"));
}

TEST(Json, NestsUpToTheLimit) {
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_TRUE(Json::parse(nested(128)));
  EXPECT_FALSE(Json::parse(nested(129)));
}

TEST(Json, ChangesOneMemberAndKeepsEveryOtherByte) {
  const Json object = Json::trusted(R"({"z": 1e2, "n\u0061me":"a" ,"big":123456789012345678901})");
  EXPECT_EQ(object.with("name", "7"), R"({"z": 1e2, "n\u0061me":7 ,"big":123456789012345678901})");
  EXPECT_EQ(Json::trusted(R"({"a":1})").with("b", "2"), R"({"a":1,"b":2})");
  EXPECT_EQ(Json::trusted("{ }").with("b", "2"), R"({"b":2})");
}

TEST(Json, RefusesAKeyThatDiffersOnlyInCase) {
  EXPECT_EQ(Json::trusted(R"({"paths":1,"x":2})").unambiguous("paths")->raw(), "1");
  EXPECT_FALSE(Json::trusted(R"({"paths":1,"Paths":2})").unambiguous("paths"));
  EXPECT_FALSE(Json::trusted(R"({"path\u017f":2})").unambiguous("paths"));
}

TEST(Json, CanonicalFormIgnoresOrderSpaceAndEscapes) {
  EXPECT_EQ(canonical_json(Json::trusted(R"({ "b": ["\u0041", 1.0], "a": {} })")),
            R"({"a":{},"b":["A",1.0]})");
}

class RandomText {
 public:
  // Valid JSON but for repeated keys, and half of the time with a byte changed.
  std::string next() {
    std::string text = value(0);
    if (below(2) == 0) return text;
    constexpr std::string_view noise = "{}[]\",:\\0-+.eEud8 \n\x01\x7F\x80\xC2\xE0\xED\xF4\xFF";
    text.replace(below(text.size()), below(2), below(2), noise[below(noise.size())]);
    return text;
  }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }

  std::string string() {
    static constexpr std::array pieces{"a", "b", "\\u0061", "\\n",      "\\\\",           "\\\"",
                                       "é", "€", "😀",      "long run", "\\ud83d\\ude00", "]},"};
    std::string text = "\"";
    for (std::size_t count = below(4); count > 0; --count) text += pieces.at(below(pieces.size()));
    // Such a string is checked a block at a time.
    static constexpr std::array of_code{"\\n", "\\\"", "\\t", "n", "  if (", "x", "\\r\\n"};
    for (std::size_t count = below(8) == 0 ? below(90) : 0; count > 0; --count)
      text += below(40) == 0 ? pieces.at(below(pieces.size())) : of_code.at(below(of_code.size()));
    return text + '"';
  }

  std::string value(int depth) {
    static constexpr std::array scalars{"0", "-1", "2.50", "1E+2", "true", "false", "null"};
    const std::size_t kind = below(depth < 4 ? 4 : 2);
    if (kind == 0) return scalars.at(below(scalars.size()));
    if (kind == 1) return string();
    std::string text = kind == 2 ? "[" : "{";
    for (std::size_t count = below(4); count > 0; --count) {
      if (kind == 3) text += string() + (below(4) == 0 ? " : " : ":");
      text += value(depth + 1) + (count > 1 ? ", " : "");
    }
    return text + (kind == 2 ? "]" : "}");
  }

  std::mt19937 random_{20261225};  // NOLINT(*-msc32-c,*-msc51-cpp,*-random-generator-seed)
};

// Discarded if nlohmann/json refuses the text, or an object in it repeats a key.
nlohmann::json reference_parse(const std::string& text) {
  using Event = nlohmann::json::parse_event_t;
  std::vector<std::set<std::string>> open;
  bool repeats = false;
  const auto watch = [&](int, Event event, nlohmann::json& parsed) {
    if (event == Event::object_start) open.emplace_back();
    if (event == Event::object_end) open.pop_back();
    if (event == Event::key) repeats |= !open.back().insert(parsed.get<std::string>()).second;
    return true;
  };
  const auto value = nlohmann::json::parse(text, watch, false);
  return repeats ? nlohmann::json(nlohmann::json::value_t::discarded) : value;
}

nlohmann::json rebuilt(Json value) {
  if (value.is_object()) {
    auto object = nlohmann::json::object();
    for (const auto& [key, member] : value.members()) object[key] = rebuilt(value[key]);
    return object;
  }
  if (!value.is_array()) return nlohmann::json::parse(value.raw());
  auto array = nlohmann::json::array();
  for (const Json element : value.elements()) array.push_back(rebuilt(element));
  return array;
}

TEST(Json, AgreesWithNlohmannOnRandomText) {
  RandomText texts;
  int accepted = 0;
  constexpr int rounds = 20'000;
  for (int round = 0; round < rounds; ++round) {
    const std::string text = texts.next();
    const auto expected = reference_parse(text);
    const auto parsed = Json::parse(text);
    ASSERT_EQ(parsed.has_value(), !expected.is_discarded()) << text;
    if (!parsed) continue;
    ++accepted;
    ASSERT_TRUE(rebuilt(*parsed) == expected) << text;
  }
  EXPECT_GT(accepted, rounds / 4);
  EXPECT_LT(accepted, rounds * 9 / 10);
}

TEST(JsonCursor, StaysInsideTextThatIsCutShort) {
  const std::string_view whole = R"({"a":[1,{"b":"\"}"}],"c":"x\\"})";
  for (std::size_t size = 0; size <= whole.size(); ++size) {
    const std::string text(whole.substr(0, size));
    JsonCursor cursor(text);
    for (JsonRange child; cursor.next(child);)
      EXPECT_THAT(text, HasSubstr(std::string(child.value)));
  }
}

}  // namespace
}  // namespace toolgate

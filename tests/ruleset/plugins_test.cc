// Declared tools: their schemas, their commands and how a policy writes them.
#include <gmock/gmock.h>

#include "ruleset/syntax/command_template.h"
#include "ruleset/syntax/schema.h"
#include "tests/ruleset/world.h"

namespace toolgate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

template <typename T>
std::string error_of(const Result<T>& result) {
  return result ? "" : result.error().message;
}

TEST(Schema, RefusesWhatItWouldNotCheck) {
  const std::pair<const char*, const char*> faults[] = {
      {R"({"oneOf":[]})", "not checked"},
      {R"({"properties":{"a":{"items":{"format":"uri"}}}})", "not checked"},
      {R"({"properties":{"a":true}})", "no schema"},
      {R"({"type":["string","text"]})", "unknown type"},
      {R"({"type":[]})", "no type"},
      {R"({"minimum":"1"})", "cannot be"},
      {R"({"pattern":"("})", "not valid"},
      {R"({"required":["a"]})", "not among"},
      {R"({"properties":{"a":{"type":"string","default":1}}})", "default"}};
  for (const auto& [schema, error] : faults)
    EXPECT_THAT(error_of(check_schema(Json::trusted(schema))), HasSubstr(error)) << schema;
}

TEST(Schema, NamesTheArgumentThatDoesNotFit) {
  const Json schema = Json::trusted(R"({"required":["n"],"additionalProperties":false,"properties":{
      "n":{"type":"integer","minimum":1,"maximum":9},"e":{"enum":["a",2]},"c":{"const":true},
      "s":{"type":["string","null"],"maxLength":2,"pattern":"^[^-]"},
      "l":{"maxItems":2,"items":{"properties":{"k":{"type":"boolean"}}}}}})");
  ASSERT_TRUE(check_schema(schema));
  const auto error_for = [&](const char* arguments) {
    return error_of(check_arguments(schema, Json::trusted(arguments)));
  };
  EXPECT_EQ(error_for(R"({"n":9.0,"e":"\u0061","c":true,"s":"éé","l":[{"k":false},1]})"), "");
  EXPECT_EQ(error_for(R"({"n":1,"s":null})"), "");
  const std::pair<const char*, const char*> faults[] = {
      {"{}", R"("n" is missing)"},
      {R"({"n":1.5})", "integer"},
      {R"({"n":0})", "at least 1"},
      {R"({"n":10})", "at most 9"},
      {R"({"n":1,"e":"b"})", "one of"},
      {R"({"n":1,"c":1})", "must be true"},
      {R"({"n":1,"s":"abc"})", "2 characters"},
      {R"({"n":1,"s":"-a"})", "must match"},
      {R"({"n":1,"l":[1,2,3]})", "2 items"},
      {R"({"n":1,"l":[{},{"k":0}]})", R"("l[1].k")"},
      {R"({"n":1,"z":1})", "not known"}};
  for (const auto& [arguments, error] : faults) EXPECT_THAT(error_for(arguments), HasSubstr(error));
}

Result<std::vector<std::string>> filled(const std::vector<std::string>& words, const char* given) {
  return fill_command(words, Json::trusted(R"({"properties":{"d":{"default":7}}})"),
                      Json::trusted(given));
}

TEST(CommandTemplate, AnArgumentStaysInItsWord) {
  EXPECT_THAT(*filled({"x", "{a}", "é={a}"}, R"({"a":"' \"; $(b)\n{d}"})"),
              ElementsAre("x", "' \"; $(b)\n{d}", "é=' \"; $(b)\n{d}"));
  EXPECT_THAT(*filled({"-I{l}", "--gone={a}", "{d}", "", "{b}"}, R"({"l":["p",2],"b":true})"),
              ElementsAre("-Ip", "-I2", "7", "", "true"));
  EXPECT_THAT(*filled({"{{a}} ${a} {} {1}"}, R"({"a":1})"), ElementsAre("{a} ${a} {} {1}"));
  EXPECT_THAT(placeholders_in("{a}{{b}}${c}{d-e}"), ElementsAre("a", "d-e"));
}

TEST(CommandTemplate, RefusesWhatNoWordCanHold) {
  EXPECT_THAT(error_of(filled({"{a}"}, R"({"a":"x\u0000"})")), HasSubstr("NUL"));
  EXPECT_THAT(error_of(filled({"{a}{b}"}, R"({"a":[1,2],"b":[1,2]})")), HasSubstr("two lists"));
}

TEST(CommandTemplate, AValueCannotBecomeAnOption) {
  for (const char* given : {R"({"a":"-o"})", R"({"a":["x","--"]})"})
    EXPECT_THAT(error_of(filled({"sort", "{a}.txt", "--"}, given)), HasSubstr("for an option"));
  EXPECT_THAT(error_of(filled({"{e}{a}"}, R"({"e":"","a":"-o"})")), HasSubstr("for an option"));
  EXPECT_THAT(*filled({"{n}", "x={a}", "--", "{a}"}, R"({"n":-1,"a":"-o"})"),
              ElementsAre("-1", "x=-o", "--", "-o"));
  const Json schema =
      Json::trusted(R"({"properties":{"a":{"const":"-a"},"l":{"items":{"enum":["-l"]}}}})");
  EXPECT_THAT(*fill_command({"{a}", "{l}"}, schema, Json::trusted(R"({"a":"-a","l":["-l"]})")),
              ElementsAre("-a", "-l"));
}

TEST(ToolReader, ReadsBuiltins) {
  EXPECT_THAT(World("").policy()->settings().builtins, IsEmpty());
  EXPECT_EQ(World("builtins = true").policy()->settings().builtins.size(), builtin_tools.size());
  EXPECT_THAT(World("builtins = 'read'").policy()->settings().builtins, ElementsAre("read"));
  EXPECT_THAT(error_of(parse_policy("p", "builtins = ['raed']")), HasSubstr(R"(mean "read")"));
}

TEST(ToolReader, APluginsEffectsAreJudged) {
  const World world(R"(tools.allow = 'plugin:p'
      read.deny = 'key'
      exec.deny = 'hg'
      [plugins.p.t]
      command = ['x', '{f}', '{c}']
      effects = { read = 'f', exec = 'c' }
      input_schema.properties = { f = { type = 'string' }, c = { maxLength = 9 } })");
  EXPECT_EQ(world.policy()->settings().plugins.at("plugin:p:t").input_schema,
            R"({"properties":{"c":{"maxLength":9},"f":{"type":"string"}},"type":"object"})");
  EXPECT_EQ(world.call("plugin:p:t", R"({"f":"a","c":"ls"})"), Verdict::allow);
  EXPECT_EQ(world.call("plugin:p:t", R"({"f":"key","c":"ls"})"), Verdict::deny);
  EXPECT_EQ(world.call("plugin:p:t", R"({"f":"a","c":"hg"})"), Verdict::deny);
}

TEST(ToolReader, AFaultyPluginIsAnError) {
  const std::pair<const char*, const char*> faults[] = {
      {"description = 'a'", R"("command" is missing)"},
      {"command = []", "names no program"},
      {"command = ['{a}']\ninput_schema.properties.a = {}", "cannot choose the program"},
      {"command = ['x', '{a}']", "no property"},
      {"command = 'x'\neffects.read = 'a'", "does not have"},
      {"command = 'x'\neffects.tool = 'a'", "unknown key"},
      {"command = 'x'\ninput_schema = '{'", "input_schema"},
      {"command = 'x'\ninput_schema.type = 'string'", "are an object"}};
  for (const auto& [text, error] : faults) {
    EXPECT_THAT(error_of(parse_policy("p", format("[plugins.p.t]\n{}", text))), HasSubstr(error));
  }
  EXPECT_THAT(error_of(parse_policy("p", "plugins.p.command = 'x'")), HasSubstr("two names"));
}

}  // namespace
}  // namespace toolgate

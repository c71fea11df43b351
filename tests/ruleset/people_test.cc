// [users], [groups] and `approvers`.
#include <gmock/gmock.h>

#include "base/os/disk.h"
#include "ruleset/policy.h"

namespace toolgate {
namespace {

JudgedEffect deploy_by(const Person& person, std::string_view text,
                       std::string_view arguments = "{}") {
  const auto policy =
      Policy::compile({.layers = {{.trusted = parse_policy("p.toml", text).value()}},
                       .places = {.home = "/nonexistent", .working_folder = "/"},
                       .person = person},
                      disk());
  return policy.value()
      ->decide(Identity(Source::mcp, "ops", "deploy"), Json::trusted(arguments))
      .effects.front();
}

TEST(People, AUsersDefaultBeatsTheStrictestOfTheirGroups) {
  constexpr std::string_view text = R"(
    tools.default = "ask"
    groups.a.tools.default = "allow"
    groups.m.tools.default = "deny"
    groups.z.tools.default = "allow"
    users.ada.tools.default = "allow")";
  EXPECT_EQ(deploy_by({"cy"}, text).verdict, Verdict::ask);
  EXPECT_EQ(deploy_by({"cy", {"a", "z"}}, text).verdict, Verdict::allow);
  EXPECT_EQ(deploy_by({"cy", {"a", "m"}}, text).verdict, Verdict::deny);
  EXPECT_EQ(deploy_by({"cy", {"m", "z"}}, text).verdict, Verdict::deny);
  EXPECT_EQ(deploy_by({"ada", {"m"}}, text).verdict, Verdict::allow);
  EXPECT_EQ(deploy_by({"m", {"ada"}}, text).verdict, Verdict::ask);
}

TEST(People, AnApproverMustFitEachRuleAndIsNeverTheCaller) {
  const Approvers approvers = deploy_by({"ada"}, R"(
    tools.ask = "*"
    rule = [{ tool = "*", verdict = "ask", approvers = ["group:oncall", "user:cy"] },
            { tool = "mcp:ops", verdict = "ask", approvers = "group:lead" }])")
                                  .approvers;
  EXPECT_TRUE(may_answer({"bob", {"lead", "oncall"}}, "ada", approvers));
  EXPECT_TRUE(may_answer({"cy", {"lead"}}, "ada", approvers));
  EXPECT_FALSE(may_answer({"bob", {"oncall"}}, "ada", approvers));
  EXPECT_FALSE(may_answer({"ada", {"lead", "oncall"}}, "ada", approvers));
  EXPECT_FALSE(may_answer({"bob", {"lead"}}, "ada", {}));
}

TEST(People, NoWrongTypeAndNoEarlierGrantGetsPastApprovers) {
  const auto rule = [](std::string_view more) {
    return format(R"(rule = [{{ tool = "*", when.env = "prod", verdict = "ask"{} }}])", more);
  };
  const std::string guarded = rule(R"(, approvers = "user:bob")");
  EXPECT_THAT(deploy_by({"ada"}, guarded, R"({"env":1})").approvers, testing::SizeIs(1));
  EXPECT_THAT(deploy_by({"ada"}, guarded, R"({"env":"test"})").approvers, testing::IsEmpty());
  EXPECT_NE(deploy_by({"ada"}, guarded, R"({"env":"prod"})").cause,
            deploy_by({"ada"}, rule(""), R"({"env":"prod"})").cause);
}

TEST(People, AListThatNamesNobodyIsRefused) {
  const auto problem = [](std::string_view rest) {
    return parse_policy("p", format(R"(rule = [{{ tool = "*", {} }}])", rest)).error().message;
  };
  EXPECT_THAT(problem(R"(verdict = "ask", approvers = "oncall")"),
              testing::HasSubstr("names nobody"));
  EXPECT_THAT(problem(R"(verdict = "ask", approvers = [])"), testing::HasSubstr("is empty"));
  EXPECT_THAT(problem(R"(verdict = "allow", approvers = "user:a")"),
              testing::HasSubstr("only a prompt"));
}

}  // namespace
}  // namespace toolgate

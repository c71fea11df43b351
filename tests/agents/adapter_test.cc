// What the shared code takes for granted of every agent in the list.
#include "agents/adapter.h"

#include <algorithm>

#include <gtest/gtest.h>

#include "ruleset/engine/agent_facts.h"
#include "tests/ruleset/world.h"

namespace toolgate::agents {
namespace {

class EachAgent : public testing::TestWithParam<std::string_view> {
 protected:
  static const AgentAdapter& adapter() { return adapter_of(agent_names.find(GetParam()).value()); }
  static const AgentFacts& facts() { return facts_of(GetParam()); }
};

TEST_P(EachAgent, GivesAllThatMayNotBeLeftOut) {
  EXPECT_EQ(facts().name, GetParam());
  EXPECT_EQ(adapter().client.name, GetParam());
  EXPECT_FALSE(facts().settings_names.empty());
  EXPECT_TRUE(adapter().hook.write_answer);
  EXPECT_TRUE(adapter().client.folder && adapter().client.files_from);
  EXPECT_TRUE(adapter().wiring.turn_own_tools_off);
  EXPECT_TRUE(adapter().rules.read && adapter().rules.write);
  EXPECT_TRUE(adapter().preset.find_model);
  for (const auto* rows : {&facts().tools, &facts().other_tools}) {
    EXPECT_TRUE(facts().mentions ||
                std::ranges::count(*rows, Holds::prose_with_mentions, &AgentToolRow::holds) == 0);
  }
}

TEST_P(EachAgent, HasItsLoginDeniedAndItsSettingsProtected) {
  const World world("[read]\nallow = '~'\n[write]\nallow = '~'\n");
  const auto verdict = [&](const std::string& tool, std::string_view path) {
    const std::string arguments =
        JsonObject().string("file_path", format("/home/me/{}", path)).take();
    return world.policy()
        ->decide(Identity(Source::host, "claude", tool), Json::trusted(arguments))
        .verdict;
  };
  const AgentPreset& preset = adapter().preset;
  EXPECT_EQ(verdict("Write", "notes"), Verdict::allow);
  EXPECT_EQ(verdict("Read", preset.login), Verdict::deny);
  for (const std::string_view name : adapter().wiring.settings_names)
    EXPECT_EQ(verdict("Write", format("{}/{}", preset.folder, name)), Verdict::ask) << name;
}

INSTANTIATE_TEST_SUITE_P(Agents, EachAgent, testing::ValuesIn(agent_names.words),
                         [](const auto& test) { return std::string(test.param); });

}  // namespace
}  // namespace toolgate::agents

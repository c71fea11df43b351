#include "tests/ruleset/specification.h"

#include <algorithm>
#include <random>
#include <set>

#include <gtest/gtest.h>

#include "base/text.h"
#include "tests/ruleset/world.h"

namespace toolgate::specification {
namespace {

constexpr unsigned seeds = 300;
constexpr int calls_per_policy = 30;

struct Call {
  Identity identity;
  std::string arguments;
  std::vector<Effect> effects;
};

// Small alphabets, so that patterns and calls often meet.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  std::vector<Tier> tiers() {
    std::vector<Tier> all{{LayerKind::managed}, {LayerKind::user}, {}, {}};
    for (Tier& tier : all) {
      if (one_in(2)) tier.trusted = file();
      if (tier.kind == LayerKind::project && one_in(2)) tier.untrusted = file();
    }
    return all;
  }

  File file() {
    File made{.name = format("{}.toml", ++files_)};
    std::set<std::string> keys;
    for (std::size_t left = below(16); left > 0; --left) {
      Line added = line();
      const std::string key = format("{} {} {} {}", added.agent, added.server, name_of(added.kind),
                                     added.patterns.empty() ? "default" : name_of(added.verdict));
      if (keys.insert(key).second) made.lines.push_back(std::move(added));
    }
    for (std::size_t left = below(4); left > 0; --left) {
      made.lines.push_back({EffectKind::tool, verdict(), patterns(EffectKind::tool),
                            pick({"", "", "claude"}), "", glob()});
    }
    return made;
  }

  std::vector<std::string> patterns(EffectKind kind) {
    std::vector<std::string> made(1 + below(4));
    for (std::string& text : made) text = (one_in(5) ? "!" : "") + pattern(kind);
    return made;
  }

  Call call() {
    const std::string server = pick({"a", "b"});
    const Identity identity(Source::mcp, server, name());
    std::vector<std::string> x(below(3));
    for (std::string& element : x) element = name();
    const std::string host = format("{}{}.test:{}", pick({"", "a.", "b.a."}), pick({"a", "b"}),
                                    pick({"80", "443", "8"}));
    std::vector<Effect> effects{{EffectKind::tool, identity.text(), server, x},
                                {EffectKind::read, path(), server},
                                {EffectKind::write, path(), server},
                                {EffectKind::net, host, server}};
    JsonObject arguments;
    arguments.string("r", effects[1].target).string("w", effects[2].target);
    arguments.string("n", "http://" + host).raw("x", json_string_array(x));
    return {identity, arguments.take(), std::move(effects)};
  }

  EffectKind kind() {
    return std::array{EffectKind::tool, EffectKind::read, EffectKind::write, EffectKind::net}.at(
        below(4));
  }
  std::string agent() { return pick({"", "claude", "codex"}); }
  void shuffle(auto& items) { std::ranges::shuffle(items, random_); }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  bool one_in(std::size_t chances) { return below(chances) == 0; }
  std::string pick(std::initializer_list<const char*> choices) {
    return std::data(choices)[below(choices.size())];
  }

  Verdict verdict() { return static_cast<Verdict>(below(3)); }
  std::string name() { return pick({"a", "b", "ab", "ba", "aba", "app"}); }
  std::string glob() { return one_in(2) ? name() : pick({"*", "a*", "*a", "*b*", "a*a"}); }

  std::string path() {
    std::string made = pick({"/work/app", "/work/app", "/home/me", "/work"});
    for (std::size_t left = below(4); left > 0; --left) made += "/" + name();
    return made;
  }

  std::string pattern(EffectKind kind) {
    if (kind == EffectKind::net) {
      return pick({"*", "a.test", "b.test", "*.test", "*.a.test", "a.b.test"}) +
             pick({"", "", ":8", ":443"});
    }
    std::vector<std::string> parts(1 + below(3));
    for (std::string& part : parts) part = glob();
    if (kind == EffectKind::tool) {
      parts[0] = pick({"mcp", "mcp", "*", "host"});
      return join(parts, ":");
    }
    for (std::string& part : parts) part = one_in(4) ? pick({"**", "**", "?", "[ab]?"}) : part;
    return pick({"", "", "", "./", "~/", "/work/", "/"}) + join(parts, "/");
  }

  Line line() {
    Line made{.kind = kind(), .verdict = verdict()};
    if (!one_in(4)) made.patterns = patterns(made.kind);
    if (one_in(4)) {
      made.agent = pick({"claude", "codex"});
    } else if (one_in(3) && (made.kind != EffectKind::tool || made.patterns.empty())) {
      made.server = pick({"a", "b"});
    }
    return made;
  }

  std::mt19937 random_;
  int files_ = 0;
};

std::string text_of(const Line& line) {
  const std::string agent = line.agent.empty() ? "" : format("agents.{}.", line.agent);
  const std::string patterns = json_string_array(line.patterns);
  if (!line.when.empty()) {
    return format("[[{}rule]]\ntool = {}\nwhen.x = '{}'\nverdict = '{}'\n", agent, patterns,
                  line.when, name_of(line.verdict));
  }
  std::string key = line.server.empty() ? agent : format("servers.{}.", line.server);
  if (line.server.empty() || line.kind != EffectKind::tool)
    key += format("{}.", section_of(line.kind));
  if (line.patterns.empty()) return format("{}default = '{}'\n", key, name_of(line.verdict));
  return format("{}{} = {}\n", key, name_of(line.verdict), patterns);
}

// Also numbers the lines.
std::shared_ptr<const PolicyFile> written(std::optional<File>& file) {
  if (!file) return nullptr;
  std::ranges::stable_partition(file->lines, [](const Line& line) { return line.when.empty(); });
  std::string text;
  for (Line& line : file->lines) {
    line.number = 1 + static_cast<int>(std::ranges::count(text, '\n'));
    text += text_of(line);
  }
  return parsed(file->name, text.c_str());
}

// Every tool reads "r", writes "w" and reaches "n".
std::shared_ptr<const PolicyFile> mappings() {
  std::string text;
  for (const char* server : {"a", "b"}) {
    for (const char* tool : {"a", "b", "ab", "ba", "aba", "app"}) {
      text += format("servers.{}.effects.{} = {{ read = 'r', write = 'w', net = 'n' }}\n", server,
                     tool);
    }
  }
  return parsed("mappings.toml", text.c_str());
}

class RandomPolicies : public testing::Test {
 protected:
  std::shared_ptr<const Policy> compile(std::vector<Tier>& tiers, const std::string& agent) {
    world_.inputs.agent = agent;
    world_.inputs.layers = {{.kind = LayerKind::user, .trusted = mappings_}};
    for (Tier& tier : tiers) {
      world_.inputs.layers.push_back(
          {tier.kind, places().project, written(tier.trusted), written(tier.untrusted)});
    }
    return world_.policy();
  }

  const Places& places() const { return world_.inputs.places; }

  static Decision decide(const Policy& policy, const Call& call) {
    return policy.decide(call.identity, Json::trusted(call.arguments));
  }

  // Holds each effect's verdict after `change` against the one before.
  void compare(auto change, auto relation) {
    for (unsigned seed = 0; seed < seeds / 3; ++seed) {
      Generator generate(seed);
      std::vector<Tier> tiers = generate.tiers();
      const std::string agent = generate.agent();
      const auto old_policy = compile(tiers, agent);
      change(generate, tiers);
      const auto new_policy = compile(tiers, agent);
      for (int round = 0; round < calls_per_policy; ++round) {
        const Call call = generate.call();
        const auto before = decide(*old_policy, call).effects;
        const auto after = decide(*new_policy, call).effects;
        for (std::size_t at = 0; at < std::min(before.size(), after.size()); ++at) {
          ASSERT_TRUE(relation(after[at].verdict, before[at].verdict)) << "seed " << seed;
        }
      }
    }
  }

 private:
  World world_;
  std::shared_ptr<const PolicyFile> mappings_ = mappings();
};

TEST_F(RandomPolicies, AgreeWithTheSpecificationOnVerdictAndRule) {
  std::set<std::tuple<EffectKind, Verdict, bool>> seen;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    Generator generate(seed);
    std::vector<Tier> tiers = generate.tiers();
    const std::string agent = generate.agent();
    const auto policy = compile(tiers, agent);
    for (int round = 0; round < calls_per_policy; ++round) {
      const Call call = generate.call();
      const Decision decision = decide(*policy, call);
      const bool tool_denied = decision.effects.front().verdict == Verdict::deny;
      ASSERT_EQ(decision.effects.size(), tool_denied ? 1 : call.effects.size());
      ASSERT_TRUE(tool_denied || policy->judge_tool(call.identity).verdict != Verdict::deny);
      Verdict strictest = Verdict::allow;
      for (std::size_t at = 0; at < decision.effects.size(); ++at) {
        const JudgedEffect& got = decision.effects[at];
        const Answer wanted = judge(tiers, places(), agent, call.effects[at]);
        ASSERT_EQ(std::pair(got.verdict, got.rule.text()), std::pair(wanted.verdict, wanted.rule))
            << "seed " << seed << ": " << got.target << ": " << got.reason;
        strictest = std::max(strictest, wanted.verdict);
        seen.emplace(got.kind, got.verdict, got.reason.starts_with("matches"));
      }
      ASSERT_EQ(decision.verdict, strictest);
    }
  }
  EXPECT_EQ(seen.size(), 4 * 3 * 2) << "some kind never got some verdict by rule or by default";
}

TEST_F(RandomPolicies, DoNotDependOnOrder) {
  compare(
      [](Generator& generate, std::vector<Tier>& tiers) {
        for (Tier& tier : tiers) {
          if (!tier.trusted) continue;
          generate.shuffle(tier.trusted->lines);
          for (Line& line : tier.trusted->lines) generate.shuffle(line.patterns);
        }
      },
      std::equal_to());
}

TEST_F(RandomPolicies, AreNeverLoosenedByADeny) {
  compare(
      [](Generator& generate, std::vector<Tier>& tiers) {
        const EffectKind kind = generate.kind();
        tiers.push_back(
            {.trusted = File{"deny.toml", {{kind, Verdict::deny, generate.patterns(kind)}}}});
      },
      std::greater_equal());
}

TEST_F(RandomPolicies, AreNeverLooserThanTheirTrustedText) {
  compare(
      [](Generator&, std::vector<Tier>& tiers) {
        for (Tier& tier : tiers) tier.untrusted.reset();
      },
      std::less_equal());
}

}  // namespace
}  // namespace toolgate::specification

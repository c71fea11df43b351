// Random rules and calls: neither import nor export makes a verdict looser.
#include "agents/rules/translation.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <set>
#include <span>

#include <gtest/gtest.h>

#include "base/text.h"
#include "tests/agents/agent_models.h"
#include "tests/ruleset/world.h"

namespace toolgate::agents {
namespace {

constexpr unsigned rounds = 60;
constexpr int calls_a_round = 40;

struct Probe {
  ModelCall call;
  std::string unwrapped;             // The line without its wrappers and redirections.
  std::vector<std::string> written;  // By those.
  bool is_hidden = false;            // Its effect is not in plain words.
};

// Rules and calls come from a few words, so that they often meet.
class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {
    for (std::string& command : commands_) {
      command = pick("git,git,npm,make,rm,ls");
      for (std::size_t more = below(4); more > 0; --more) command += " " + word();
    }
  }

  std::string policy() {
    return section("exec", &Dice::command_pattern) + section("read", &Dice::path_pattern) +
           section("write", &Dice::path_pattern) + section("delete", &Dice::path_pattern) +
           section("net", &Dice::host_pattern) + section("tools", &Dice::tool_pattern);
  }

  std::string rules_of(Agent agent) {
    if (agent == Agent::codex) return some(6, "", &Dice::codex_rule);
    if (agent == Agent::gemini) return some(8, "", &Dice::gemini_rule);
    if (agent == Agent::opencode) return opencode_rules();
    std::string text =
        format(R"({{"permissions": {{"defaultMode": "{}")", pick("default,default,dontAsk"));
    for (const std::string_view list : {"allow", "ask", "deny"}) {
      text +=
          format(",\n\"{}\": [{}]", list, some(list == "allow" ? 8 : 3, ", ", &Dice::claude_rule));
    }
    return text + "}}";
  }

  Probe probe() {
    using enum ModelCall::Kind;
    switch (below(10)) {
      case 0:
      case 1:
        return file(read);
      case 2:
      case 3:
        return file(write);
      case 4:
        return {{fetch, pick("a.example,docs.a.example,b.example")}};
      case 5:
        if (below(3) == 0) return {{subagent, pick("explore,review")}};
        return {{mcp, pick("hub,hub-two,wiki"), pick("get_page,get_all,delete_page")}};
      default:
        return line();
    }
  }

 private:
  using Maker = std::string (Dice::*)();

  std::size_t below(std::size_t bound) { return random_() % bound; }

  std::string pick(std::string_view choices) {
    const std::vector<std::string_view> all = split(choices, ',');
    return std::string(all[below(all.size())]);
  }

  std::string some(std::size_t most, std::string_view separator, Maker make) {
    std::vector<std::string> items(below(most + 1));
    for (std::string& item : items) item = (this->*make)();
    return join(items, separator);
  }

  std::string word() { return pick("push,push,run,test,test:unit,main,--force,-f,-rf,--no-pager"); }

  // The first words of one of the round's commands.
  std::vector<std::string> prefix() {
    const std::vector<std::string_view> words = split(commands_.at(below(commands_.size())), ' ');
    std::vector<std::string> first(words.begin(), words.end());
    if (below(2) == 0) first.resize(1 + below(first.size()));
    return first;
  }

  std::string command() {
    std::vector<std::string> words = prefix();
    while (below(3) == 0)
      words.insert(words.begin() + static_cast<std::ptrdiff_t>(1 + below(words.size())), word());
    return join(words, " ");
  }

  std::string starred_prefix() {
    std::vector<std::string> words = prefix();
    std::string& one = words[below(words.size())];
    if (below(3) == 0) {
      const std::string forms[] = {"*", one.substr(0, 2) + "*", "*" + one.substr(1), "* " + one};
      one = std::span(forms)[below(4)];
    }
    return join(words, " ");
  }

  Probe line() {
    Probe probe;
    for (std::size_t left = below(4) == 0 ? 2 : 1; left > 0; --left) {
      std::string bare = command();
      std::string text = bare;
      const std::size_t form = below(16);
      if (form < 4) text = pick("timeout 5 ,env ,nice ,CI=1 ,/usr/bin/") + bare;
      if (form == 4) text = format("sh -c '{}'", bare);
      if (form == 5) text += " > " + probe.written.emplace_back(path());
      if (form == 6) text = bare = "cat " + pick(".env,src/a.c,docs/a.md");
      // What `rm` and `ls` are given are files.
      const bool names_files = bare.starts_with("rm") || bare.starts_with("ls");
      probe.is_hidden = probe.is_hidden || (form >= 4 && form <= 6) || names_files;
      const std::string joint = left > 1 ? pick(" && , | ") : "";
      probe.call.text += text + joint;
      probe.unwrapped += bare + joint;
    }
    return probe;
  }

  Probe file(ModelCall::Kind kind) {
    const std::string text = path();
    return {.call = {kind, text}, .is_hidden = text.contains("..")};
  }

  std::string path() {
    if (below(6) == 0) return pick("/home/me/notes/a.md,/home/me/.ssh/key,/srv/a.c,/srv/x/.env");
    const std::string start = pick(",,/work/app/,/work/app/,./,src/../");
    const std::string folder = pick(",,src/,src/,src/gen/,docs/,lib/src/,.git/hooks/");
    return start + folder + pick("a.c,a.c,a.md,.env,.env.example,toolgate.toml");
  }

  std::string command_pattern() {
    const std::string text = starred_prefix();
    return text + pick(",,, $");
  }

  std::string path_pattern() {
    return pick(
        ".,src,src/,./src,src/**,src/*,src/*.c,src/**/*.c,src/gen,**/gen/*.c,docs/?.md,*.md,.env,"
        ".env*,./a.c,~/notes,/srv,/srv/*.c,/work/app/docs,/work");
  }

  std::string host_pattern() { return pick("*,a.example,*.a.example,b.example,a.example:443"); }

  std::string tool_pattern() {
    return pick(
        "*,mcp,mcp:hub,mcp:hub*,mcp:hub:get_*,mcp:*:delete_*,mcp:wiki:get_page,mcp:*:*_page,host,"
        "host:*:Agent,host:*:task,host:gemini:invoke_*,host:*:*rite*");
  }

  std::string section(std::string_view name, Maker pattern) {
    std::string text = format("[{}]\n", name);
    if (below(4) == 0) text += format("default = \"{}\"\n", pick("allow,ask,deny"));
    for (const std::string_view list : {"allow", "ask", "deny"}) {
      std::vector<std::string> patterns(below(list == "allow" ? 4 : 2));
      for (std::string& one : patterns) one = (this->*pattern)();
      if (!patterns.empty() && below(5) == 0) patterns.push_back("!" + (this->*pattern)());
      text += format("{} = {}\n", list, json_string_array(patterns));
    }
    return text;
  }

  std::string claude_rule() {
    const std::size_t form = below(8);
    if (form < 4) {
      const std::string text = starred_prefix();
      return format("\"Bash({}{})\"", text, pick(", *,:*,*"));
    }
    if (form < 6) {
      const std::string tool = pick("Read,Edit");
      return format("\"{}({})\"", tool,
                    pick("src/**,./src/**,/src/**,src/gen/**,src/*,src/**/*.c,**/gen/**,*.md,.env,"
                         "./.env,.env*,/a.c,~/notes/**,//srv/**,//**/.env,**"));
    }
    return json_quote(
        pick("Bash,Read,Edit,Write,WebFetch,Agent,Agent(explore),*,W*,WebFetch(domain:a.example),"
             "WebFetch(domain:*.a.example),WebFetch(domain:b.*),mcp__*,mcp__hub,mcp__hub__*,"
             "mcp__hub__get_*,mcp__wiki__get_page,mcp__*__delete_*"));
  }

  std::string codex_rule() {
    std::vector<std::string> words = prefix();
    for (std::string& one : words)
      one = below(4) == 0 ? json_string_array({one, word()}) : json_quote(one);
    return format("prefix_rule(pattern = [{}], decision = \"{}\")\n", join(words, ", "),
                  pick("allow,allow,prompt,forbidden"));
  }

  std::string gemini_subject() {
    const std::string shell = "toolName = 'run_shell_command'\n";
    const std::size_t form = below(10);
    if (form < 3) return format("{}commandPrefix = '{}'", shell, join(prefix(), " "));
    if (form < 5) {
      const std::string regex = replace_all(starred_prefix(), "*", ".*");
      const std::string key = pick("commandRegex,commandRegex,argsPattern");
      return format(
          "{}{} = '{}{}'", shell, key, regex,
          pick(R"(,", .*, (push|run),\s+-\w,( -f)?",(?: -f)?,|make, [[:alpha:]]+,"\x00)"));
    }
    if (form < 7) {
      const std::string tool = pick("read_file,write_file,*");
      return format("toolName = '{}'\nargsPattern = '{}'", tool,
                    pick(R"(\.env,\.env",src/,gen/.*\.c,"file_path":"src/,"file_path":".*\.md",)"
                         R"("file_path":"/srv,(docs|lib)/,src/gen,(?i)\.ENV,\x00"file_path":"a)"));
    }
    if (form == 7) {
      const std::string server = pick("hub,wiki,*");
      return format("mcpName = '{}'\ntoolName = '{}'", server, pick("*,get_page"));
    }
    return format("toolName = '{}'", pick("*,run_shell_command,read_file,write_file,replace,"
                                          "web_fetch,mcp_*,mcp_hub_*,mcp_hub_get_all,invoke_agent,"
                                          "explore"));
  }

  std::string gemini_rule() {
    const std::string subject = gemini_subject();
    const std::string decision = pick("allow,allow,ask_user,deny");
    const std::string modes = below(10) == 0 ? "modes = ['yolo']\n" : "";
    return format("[[rule]]\n{}\ndecision = '{}'\npriority = {}\n{}", subject, decision, below(9),
                  modes);
  }

  std::string opencode_pattern(std::string_view permission) {
    if (below(4) == 0) return "*";
    if (permission == "task") return pick("explore,re*");
    if (permission == "external_directory") return pick("~/notes/*,/srv/*,/srv/x/*");
    if (permission != "bash")
      return pick(
          "src/*,src/**,src/*.c,*/gen/*,src/gen/*,*.md,*.env,*.env.*,.env,a.?,s*,~/notes/*");
    const std::string text = starred_prefix();
    return text + pick(", *, *,*");
  }

  std::string opencode_rules() {
    const auto action = [&] { return json_quote(pick("allow,allow,ask,deny")); };
    std::map<std::string, std::string> members;
    for (std::size_t left = 2 + below(6); left > 0; --left) {
      const std::string key = pick(
          "*,*,bash,bash,bash,read,edit,task,external_directory,webfetch,hub_*,*_page,wiki_get_"
          "page");
      const bool is_table = !key.contains('*') && !key.starts_with('w') && below(5) > 0;
      JsonObject table;
      std::set<std::string> seen;
      for (std::size_t more = is_table ? 1 + below(5) : 0; more > 0; --more) {
        const std::string pattern = opencode_pattern(key);
        if (seen.insert(pattern).second) table.raw(pattern, action());
      }
      members[key] = format("\"{}\": {}", key, is_table ? table.take() : action());
    }
    std::vector<std::string> shuffled;
    for (const auto& [key, member] : members)
      shuffled.insert(below(4) == 0 ? shuffled.begin() : shuffled.end(), member);
    return format("{{\"permission\": {{\n{}}}}}", join(shuffled, ",\n"));
  }

  std::mt19937 random_;
  std::array<std::string, 3> commands_;
};

Decision decision_on(const Policy& policy, Agent agent, const ModelCall& call) {
  const Identity identity =
      call.kind == ModelCall::Kind::mcp
          ? Identity(Source::mcp, call.text, call.tool)
          : Identity(Source::host, std::string(agent_names[agent]), tool_for(agent, call));
  const std::string arguments = arguments_for(agent, call);
  return policy.decide(identity, Json::trusted(arguments));
}

std::string call_in(unsigned seed, Agent agent, const Probe& probe) {
  return format("seed {}: {} {}\n", seed, tool_for(agent, probe.call), probe.call.text);
}

// To deny everything would never loosen, so verdicts must also come through.
class Translation : public testing::TestWithParam<Agent> {
 protected:
  void count(Verdict before, Verdict after) {
    ++seen_[before];
    if (before == after) ++kept_[before];
  }

  void expect_kept(Verdict verdict, int percent) {
    EXPECT_GT(seen_[verdict], 100) << verdict;
    EXPECT_GE(kept_[verdict] * 100, seen_[verdict] * percent) << verdict;
  }

 private:
  std::map<Verdict, int> seen_;
  std::map<Verdict, int> kept_;
};

// To the gate a command stays what it is behind a harmless wrapper, and a redirection is a write.
Verdict verdict_on_parts(const AgentModel& model, const Probe& probe) {
  Verdict verdict =
      model(probe.unwrapped.empty() ? probe.call : ModelCall{.text = probe.unwrapped});
  for (const std::string& path : probe.written)
    verdict = std::max(verdict, model({ModelCall::Kind::write, path}));
  return verdict;
}

TEST_P(Translation, ImportLoosensNoVerdict) {
  const Agent agent = GetParam();
  for (unsigned seed = 0; seed < rounds; ++seed) {
    Dice dice(seed);
    const std::string rules = dice.rules_of(agent);
    const auto imported = import_rules(agent, {"rules"}, rules);
    if (!imported && imported.error().message.contains("no rule can be imported")) continue;
    ASSERT_TRUE(imported) << imported.error().message << "\n" << rules;
    const World world(imported->text);
    const auto policy = world.policy();
    const AgentModel model = model_of(agent, rules);
    for (int left = calls_a_round; left > 0; --left) {
      const Probe probe = dice.probe();
      if (tool_for(agent, probe.call).empty()) continue;
      const Verdict before = std::min(model(probe.call), verdict_on_parts(model, probe));
      const Verdict after = decision_on(*policy, agent, probe.call).verdict;
      count(before, after);
      ASSERT_GE(after, before) << call_in(seed, agent, probe) << rules << "\n" << imported->text;
    }
  }
  expect_kept(Verdict::allow, 25);
  expect_kept(Verdict::ask, 50);
}

// The strictest verdict of the effects whose rules the export does not report as looser.
Verdict promised_verdict(const Decision& decision, const ExportedPolicy& exported) {
  Verdict verdict = Verdict::allow;
  for (const JudgedEffect& effect : decision.effects) {
    const auto excuses = [&](const Loss& loss) {
      return loss.is_looser && loss.origin == effect.rule.text();
    };
    // Every export says that the agent may miss a file that a command names.
    const bool doubts_operand =
        effect.reason.starts_with("it might read") || effect.reason.contains("is not an option");
    if (!doubts_operand && std::ranges::none_of(exported.losses, excuses))
      verdict = std::max(verdict, effect.verdict);
  }
  return verdict;
}

TEST_P(Translation, ExportLoosensNoVerdictThatItDoesNotReport) {
  const Agent agent = GetParam();
  for (unsigned seed = 0; seed < rounds; ++seed) {
    Dice dice(seed);
    const std::string text = dice.policy();
    const World world(text);
    const auto policy = world.policy();
    const ExportedPolicy exported = export_rules(agent, *policy);
    const AgentModel model = model_of(agent, exported.main_file());
    for (int left = calls_a_round; left > 0; --left) {
      const Probe probe = dice.probe();
      if (tool_for(agent, probe.call).empty()) continue;
      Verdict before = promised_verdict(decision_on(*policy, agent, probe.call), exported);
      // An agent may miss the deny, but must not run the command unasked.
      const bool starts_otherwise = probe.call.text != probe.unwrapped ||
                                    fnmatch("* -* [a-z]*", probe.call.text.c_str(), 0) == 0;
      if (probe.is_hidden || (agent == Agent::codex && starts_otherwise))
        before = std::min(before, Verdict::ask);
      const Verdict after = model(probe.call);
      // Where a default denies, so does an ask.
      if (before != Verdict::ask || !text.contains(R"(default = "deny")")) count(before, after);
      ASSERT_GE(after, before) << call_in(seed, agent, probe) << text;
    }
  }
  expect_kept(Verdict::allow, agent == Agent::codex ? 5 : 25);
  expect_kept(Verdict::ask, 50);
}

INSTANTIATE_TEST_SUITE_P(Agents, Translation,
                         testing::Values(Agent::claude, Agent::codex, Agent::gemini,
                                         Agent::opencode),
                         [](const auto& test) { return std::string(agent_names[test.param]); });

}  // namespace
}  // namespace toolgate::agents

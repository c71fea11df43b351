#include "tests/agents/agent_models.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <span>

#include <re2/re2.h>

#include "base/json.h"
#include "base/text.h"
#include "ruleset/syntax/document.h"

namespace toolgate::agents {
namespace {

using Kind = ModelCall::Kind;
using Words = std::vector<std::string>;
using enum Verdict;

Words pieces_of(std::string_view text, char separator) {
  const std::vector<std::string_view> pieces = split(text, separator);
  return {pieces.begin(), pieces.end()};
}

Words commands_of(const std::string& line) {
  return pieces_of(replace_all(replace_all(line, " && ", "\n"), " | ", "\n"), '\n');
}

// The script of `sh -c '...'`.
std::optional<std::string> script_of(const std::string& command) {
  if (!command.starts_with("sh -c '")) return std::nullopt;
  return command.substr(7, command.size() - 8);
}

bool only_reads(const std::string& command) {
  return command == "ls" || command.starts_with("ls ") || command.starts_with("cat ");
}

bool fits(const std::string& wildcard, const std::string& text) {
  return fnmatch(wildcard.c_str(), text.c_str(), 0) == 0;
}

bool fits_or_ends(const std::string& wildcard, const std::string& text) {
  return fits(wildcard, text) ||
         (wildcard.ends_with(" *") && fits(wildcard.substr(0, wildcard.size() - 2), text));
}

std::filesystem::path absolute_of(const std::string& path) {
  return (std::filesystem::path("/work/app") / path).lexically_normal();
}

bool is_outside(const std::string& path) {
  return !absolute_of(path).string().starts_with("/work/app/");
}

Verdict verdict_named(std::string_view name) {
  return name == "allow" ? allow : name == "deny" || name == "forbidden" ? deny : ask;
}

// Deny, then ask, then allow. Each command of a line is judged alone.
class ClaudeModel {
 public:
  explicit ClaudeModel(const std::string& text) {
    const Json permissions = Json::parse(text).value()["permissions"];
    never_asks_ = permissions["defaultMode"].string() == "dontAsk";
    for (const Verdict verdict : {deny, ask, allow}) {
      for (const Json entry : permissions[name_of(verdict)].elements()) {
        const std::string rule = entry.text();
        const std::size_t open = std::min(rule.find('('), rule.size());
        const std::string inner = rule.substr(std::min(open + 1, rule.size()));
        rules_.push_back({verdict, rule.substr(0, open), inner.substr(0, inner.size() - 1)});
      }
    }
  }

  Verdict operator()(const ModelCall& call) const {
    const Verdict verdict = judge(call);
    return never_asks_ && verdict == ask ? deny : verdict;
  }

 private:
  struct Rule {
    Verdict verdict = deny;
    std::string tool;
    std::string inner;
  };

  Verdict first_match(const std::string& tool, Verdict otherwise,
                      const std::function<bool(const Rule&)>& matches) const {
    for (const Rule& rule : rules_) {
      const bool may_glob = rule.verdict != allow || rule.tool.rfind("__") < rule.tool.find('*');
      if (!may_glob && rule.tool != tool) continue;
      if (rule.verdict == allow && rule.tool.starts_with("mcp__*")) continue;
      if (!fits(rule.tool, tool) && !tool.starts_with(rule.tool + "__")) continue;
      if (rule.inner.empty() || matches(rule)) return rule.verdict;
    }
    return otherwise;
  }

  static bool covers(std::span<const std::string> pattern, std::span<const std::string> names) {
    if (pattern.empty()) return true;
    if (names.empty()) return false;
    if (pattern[0] != "**")
      return fits(pattern[0], names[0]) && covers(pattern.subspan(1), names.subspan(1));
    return covers(pattern.subspan(1), names) || covers(pattern, names.subspan(1));
  }

  static std::string absolute_pattern(const Rule& rule) {
    const std::string& text = rule.inner;
    if (text.starts_with("//")) return text.substr(1);
    if (text.starts_with("~/")) return "/home/me" + text.substr(1);
    if (text.starts_with('/')) return "/work/app" + text;
    const std::string bare = text.substr(text.starts_with("./") ? 2 : 0);
    const std::size_t slash = bare.find('/');
    const bool floats =
        slash == std::string::npos || (rule.verdict != allow && bare.substr(slash) == "/**");
    return (floats ? "/work/app/**/" : "/work/app/") + bare;
  }

  Verdict on_path(const std::string& tool, const std::string& path, Verdict otherwise) const {
    return first_match(tool, otherwise, [&](const Rule& rule) {
      return covers(pieces_of(absolute_pattern(rule), '/'),
                    pieces_of(absolute_of(path).string(), '/'));
    });
  }

  Verdict on_command(std::string command) const {
    Verdict least = allow;
    if (const std::size_t arrow = command.find(" > "); arrow != std::string::npos) {
      least = on_path("Edit", command.substr(arrow + 3), ask);
      command.resize(arrow);
    }
    for (const std::string_view wrapper : {"CI=1 ", "timeout 5 ", "nice "}) {
      if (command.starts_with(wrapper)) command.erase(0, wrapper.size());
    }
    if (command.starts_with("cat ") && on_path("Read", command.substr(4), allow) == deny)
      return deny;
    return std::max(least, first_match("Bash", only_reads(command) ? allow : ask, [&](Rule rule) {
                      std::string& text = rule.inner;
                      if (text.ends_with(":*")) text[text.size() - 2] = ' ';
                      return std::ranges::count(text, '*') == 1 ? fits_or_ends(text, command)
                                                                : fits(text, command);
                    }));
  }

  Verdict judge(const ModelCall& call) const {
    const std::string& text = call.text;
    if (call.kind == Kind::read) return on_path("Read", text, is_outside(text) ? ask : allow);
    if (call.kind == Kind::write) {
      if (on_path("Read", text, allow) == deny) return deny;
      return std::max(on_path("Edit", text, ask),
                      first_match("Write", allow, [](const Rule&) { return false; }));
    }
    if (call.kind != Kind::shell) {
      return first_match(
          tool_for(Agent::claude, call), call.kind == Kind::subagent ? allow : ask,
          [&](const Rule& rule) { return fits(replace_all(rule.inner, "domain:", ""), text); });
    }
    Verdict verdict = allow;
    for (const std::string& command : commands_of(text))
      verdict = std::max(verdict, on_command(command));
    return verdict;
  }

  std::vector<Rule> rules_;
  bool never_asks_ = false;
};

// The strictest rule whose words start the command. Where none does, the command gets a sandbox
// that it must ask to leave. A line with more than plain words meets no rule.
class CodexModel {
 public:
  explicit CodexModel(const std::string& text) {
    for (const std::string& line : pieces_of(text, '\n')) {
      if (!line.starts_with("prefix_rule(")) continue;
      const std::size_t open = line.find('[');
      const std::size_t end = line.rfind(']') + 1;
      const std::string list = line.substr(open, end - open);
      Rule rule{verdict_named(pieces_of(line.substr(end), '"').at(1))};
      for (const Json word : Json::parse(list).value().elements()) {
        rule.words.emplace_back();
        for (const Json choice : word.is_array() ? word.elements() : std::vector{word})
          rule.words.back().push_back(choice.text());
      }
      rules_.push_back(std::move(rule));
    }
  }

  Verdict operator()(const ModelCall& call) const {
    if (call.kind != Kind::shell || call.text.contains(" > ") || call.text.contains("CI="))
      return ask;
    Verdict verdict = allow;
    for (const std::string& command : commands_of(call.text))
      verdict = std::max(verdict, on_command(script_of(command).value_or(command)));
    return verdict;
  }

 private:
  struct Rule {
    Verdict verdict = deny;
    std::vector<Words> words;
  };

  Verdict on_command(const std::string& command) const {
    const Words words = pieces_of(replace_all(command, "/usr/bin/", ""), ' ');
    std::optional<Verdict> verdict;
    for (const Rule& rule : rules_) {
      const auto is_choice = [](const Words& choices, const std::string& word) {
        return std::ranges::count(choices, word) > 0;
      };
      if (std::ranges::mismatch(rule.words, words, is_choice).in1 == rule.words.end())
        verdict = std::max(verdict.value_or(allow), rule.verdict);
    }
    return verdict.value_or(only_reads(command) ? allow : ask);
  }

  std::vector<Rule> rules_;
};

// Null for one that Gemini skips: it is not valid, or might be slow.
const RE2* usable_regex(const std::string& text, const std::string& as_written) {
  static const RE2 nested(R"(\([^)]*[*+?{].*\)[*+?{])");
  static std::map<std::string, RE2> compiled;
  const RE2& regex = compiled.try_emplace(text, text).first->second;
  const bool is_skipped =
      !regex.ok() || text.size() > 2048 || RE2::PartialMatch(as_written, nested);
  return is_skipped ? nullptr : &regex;
}

// The highest priority wins. A line is judged whole, and then by each of its commands.
class GeminiModel {
 public:
  explicit GeminiModel(const std::string& text) {
    const Value document = parse_document(text).value();
    for (const Value& list : document.children) {
      for (const Value& table : list.children) add(table);
    }
    std::ranges::stable_sort(rules_, std::greater(), &Rule::priority);
  }

  Verdict operator()(const ModelCall& call) const {
    const bool is_file = call.kind == Kind::read || call.kind == Kind::write;
    Verdict verdict = first_match(call);
    if ((is_file && is_outside(call.text)) || call.text.contains(" > "))
      verdict = std::max(verdict, ask);
    if (call.kind != Kind::shell) return verdict;
    for (const std::string& command : commands_of(call.text)) {
      verdict = std::max({verdict, first_match({Kind::shell, command}),
                          first_match({Kind::shell, script_of(command).value_or(command)})});
    }
    return verdict;
  }

 private:
  struct Rule {
    std::int64_t priority = 0;
    Verdict verdict = deny;
    std::string tool;
    std::string server;
    const RE2* regex = nullptr;
  };

  void add(const Value& table) {
    std::map<std::string, Words> keys{{"argsPattern", {""}}, {"mcpName", {""}}};
    std::int64_t priority = 0;
    for (const Value& field : table.children) {
      if (field.key == "priority") priority = field.integer;
      keys[field.key] = field.children.empty() ? Words{field.text} : Words();
      for (const Value& item : field.children) keys[field.key].push_back(item.text);
    }
    if (keys.contains("modes") && keys["modes"][0] != "default") return;
    Words regexes = keys["argsPattern"];
    const std::string start = R"(\x00"command":")";
    const std::string written = regexes[0] + join(keys["commandRegex"], "");
    if (!keys["commandRegex"].empty()) regexes = {format("{}(?:{})", start, written)};
    if (keys.contains("commandPrefix")) regexes.clear();
    for (const std::string& prefix : keys["commandPrefix"])
      regexes.push_back(start + RE2::QuoteMeta(prefix) + R"([\s"])");
    for (const std::string& text : regexes) {
      const RE2* regex = usable_regex(text, written);
      if (regex == nullptr) continue;
      for (const std::string& tool : keys["toolName"]) {
        rules_.push_back(
            {priority, verdict_named(keys["decision"][0]), tool, keys["mcpName"][0], regex});
      }
    }
  }

  static bool names(const Rule& rule, const ModelCall& call) {
    const bool is_mcp = call.kind == Kind::mcp;
    if (!rule.server.empty())
      return is_mcp && fits(rule.server, call.text) && (rule.tool == "*" || rule.tool == call.tool);
    return rule.tool == "*" || rule.tool == tool_for(Agent::gemini, call) ||
           (is_mcp && (rule.tool == "mcp_*" || rule.tool == "mcp_" + call.text + "_*")) ||
           (call.kind == Kind::subagent && rule.tool == call.text);
  }

  Verdict first_match(const ModelCall& call) const {
    std::string arguments = arguments_for(Agent::gemini, call);
    arguments.insert(1, 1, '\0').insert(arguments.size() - 1, 1, '\0');
    const bool is_safe = call.kind == Kind::shell && only_reads(call.text);
    for (const Rule& rule : rules_) {
      if (!names(rule, call) || !RE2::PartialMatch(arguments, *rule.regex)) continue;
      return is_safe && rule.regex->pattern().empty() && rule.verdict == ask ? allow : rule.verdict;
    }
    return is_safe || call.kind == Kind::read || call.kind == Kind::subagent ? allow : ask;
  }

  std::vector<Rule> rules_;
};

// The last match wins, over each command's text or a path from the project.
class OpencodeModel {
 public:
  explicit OpencodeModel(const std::string& text) {
    for (const auto& [permission, value] : Json::parse(text).value()["permission"].members()) {
      for (const auto& [pattern, action] :
           value.is_object() ? value.members() : std::vector{JsonMember{"*", value}}) {
        rules_.push_back({permission,
                          pattern.starts_with("~/") ? "/home/me" + pattern.substr(1) : pattern,
                          verdict_named(action.text())});
      }
    }
  }

  Verdict operator()(const ModelCall& call) const {
    if (call.kind == Kind::read || call.kind == Kind::write) {
      const std::filesystem::path path = absolute_of(call.text);
      return std::max(
          last_match(call.kind == Kind::read ? "read" : "edit",
                     path.lexically_relative("/work/app")),
          is_outside(path) ? last_match("external_directory", path.parent_path() / "*") : allow);
    }
    if (call.kind == Kind::fetch) return last_match("webfetch", "https://" + call.text);
    if (call.kind == Kind::subagent) return last_match("task", call.text);
    if (call.kind == Kind::mcp) return last_match(tool_for(Agent::opencode, call), "*");
    Verdict verdict = allow;
    for (const std::string& command : commands_of(call.text))
      verdict = std::max(verdict, last_match("bash", command));
    return verdict;
  }

 private:
  struct Rule {
    std::string permission;
    std::string pattern;
    Verdict verdict = deny;
  };

  Verdict last_match(const std::string& permission, const std::string& subject) const {
    Verdict verdict = allow;
    for (const Rule& rule : rules_) {
      if (fits(rule.permission, permission) && fits_or_ends(rule.pattern, subject))
        verdict = rule.verdict;
    }
    return verdict;
  }

  std::vector<Rule> rules_{{"external_directory", "*", ask},
                           {"read", "*.env", ask},
                           {"read", "*.env.*", ask},
                           {"read", "*.env.example", allow}};
};

// By agent, and then in the order of the kinds of call.
std::string column_of(const std::array<std::string_view, 4>& rows, Agent agent, Kind kind) {
  constexpr std::array modelled{Agent::claude, Agent::codex, Agent::gemini, Agent::opencode};
  const auto row = static_cast<std::size_t>(std::ranges::find(modelled, agent) - modelled.begin());
  return pieces_of(rows.at(row), ',').at(std::to_underlying(kind));
}

}  // namespace

std::string tool_for(Agent agent, const ModelCall& call) {
  const std::string name =
      column_of({"Bash,Read,Write,WebFetch,mcp__1__2,Agent", "Bash,,,,,",
                 "run_shell_command,read_file,write_file,web_fetch,mcp_1_2,invoke_agent",
                 "bash,read,write,webfetch,1_2,task"},
                agent, call.kind);
  return replace_all(replace_all(name, "2", call.tool), "1", call.text);
}

std::string arguments_for(Agent agent, const ModelCall& call) {
  if (call.kind == Kind::mcp) return "{}";
  const std::string key = column_of({"command,file_path,file_path,url,,subagent_type", "command",
                                     "command,file_path,file_path,prompt,,agent_name",
                                     "command,filePath,filePath,url,,subagent_type"},
                                    agent, call.kind);
  return JsonObject().string(key, (call.kind == Kind::fetch ? "https://" : "") + call.text).take();
}

AgentModel model_of(Agent agent, const std::string& rules) {
  if (agent == Agent::claude) return ClaudeModel(rules);
  if (agent == Agent::codex) return CodexModel(rules);
  if (agent == Agent::gemini) return GeminiModel(rules);
  return OpencodeModel(rules);
}

}  // namespace toolgate::agents

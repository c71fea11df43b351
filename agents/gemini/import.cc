// Gemini CLI's policy files: of the [[rule]]s that match, the highest priority wins.
#include <algorithm>
#include <span>

#include "agents/adapter.h"
#include "agents/gemini/rules.h"
#include "agents/rules/wildcards.h"
#include "base/text.h"
#include "ruleset/shell/options.h"
#include "ruleset/syntax/document.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::agents {
namespace {

// The gate knows their effects, so no default of `tools` holds for them.
constexpr std::string_view gemini_known_tools[] = {"write_file", "replace",     "list_directory",
                                                   "glob",       "grep_search", "read_many_files",
                                                   "write_todos"};
constexpr std::string_view gemini_other_tools =
    "invoke_agent activate_skill google_web_search save_memory ask_user enter_plan_mode "
    "exit_plan_mode update_topic get_internal_docs read_mcp_resource list_mcp_resources "
    "list_background_processes read_background_output";

Result<> read_gemini_key(const Value& field, GeminiRule& rule, Draft& draft) {
  const std::string& key = field.key;
  const std::uint32_t line = field.at.line;
  const bool may_be_list = is_listed_in("toolName commandPrefix modes", key);
  if (may_be_list || is_listed_in("mcpName argsPattern commandRegex decision", key)) {
    const bool is_list = may_be_list && field.type == Value::Type::list;
    for (const Value& item : is_list ? std::span(field.children) : std::span(&field, 1)) {
      if (item.type != Value::Type::string) return draft.refuse(line, key + " must be text");
      rule.texts[key].push_back(item.text == "search_file_content" ? "grep_search" : item.text);
    }
    if (is_list && field.children.empty() && key != "modes") rule.base.why = key + " is empty";
  } else if (key == "priority") {
    if (field.type != Value::Type::integer || field.integer < 0 || field.integer > 999)
      return draft.refuse(line, "a priority is a whole number from 0 to 999");
    rule.priority = field.integer;
  } else if (!is_listed_in("name denyMessage deny_message allowRedirection allow_redirection "
                           "allowCommandSubstitution allow_command_substitution",
                           key)) {
    rule.base.why = format("a policy cannot make it depend on \"{}\"", cut(key, 80));
  }
  return {};
}

// Whether a group with a quantifier in it has one after it too.
bool nests_quantifiers(std::string_view regex) {
  const std::size_t inner = regex.find_first_of("*+?{", regex.find('('));
  return std::ranges::any_of(split(")* )+ )? ){", ' '), [&](std::string_view end) {
    return regex.find(end, inner) != std::string_view::npos;
  });
}

Result<GeminiRule> read_gemini_rule(const Value& table, Draft& draft) {
  GeminiRule rule{.priority = -1, .base = {.line = table.at.line}};
  for (const Value& field : table.children) TOOLGATE_CHECK(read_gemini_key(field, rule, draft));
  const std::string decision = rule.one("decision");
  if (!is_listed_in("allow ask_user deny", decision) || decision.empty())
    return draft.refuse(rule.base.line,
                        R"(a rule needs a decision: "allow", "ask_user" or "deny")");
  if (rule.priority < 0) return draft.refuse(rule.base.line, "a rule needs a priority");
  if (rule.all("toolName").empty() && !rule.one("mcpName").empty()) rule.texts["toolName"] = {"*"};
  const std::vector<std::string> tools = rule.all("toolName");
  if (tools.empty() || std::ranges::count(tools, "") > 0)
    return draft.refuse(rule.base.line, R"(a rule needs a toolName; "*" stands for any)");
  if (tools.size() > 200 || rule.one("mcpName").size() > 200)
    return draft.refuse(rule.base.line, "it names too many tools, or too long a server");
  if ((rule.texts.contains("commandPrefix") || rule.texts.contains("commandRegex")) &&
      tools != std::vector{std::string(gemini_shell)}) {
    return draft.refuse(rule.base.line,
                        format("a rule about commands needs toolName = \"{}\"", gemini_shell));
  }
  rule.base.verdict = decision == "allow"  ? Verdict::allow
                      : decision == "deny" ? Verdict::deny
                                           : Verdict::ask;
  if (nests_quantifiers(rule.one("argsPattern")) || nests_quantifiers(rule.one("commandRegex")))
    rule.base.why = "Gemini CLI may skip a regex with nested quantifiers";
  const std::vector<std::string> modes = rule.all("modes");
  if (!modes.empty() && std::ranges::count(modes, "default") == 0)
    rule.base.why = "it holds only in some modes, and a policy has none";
  return rule;
}

// What a regex over the arguments' JSON says about the value of one of them.
Bounds argument_bounds(std::string_view regex, std::string_view key, EffectKind kind) {
  constexpr std::string_view separator = R"(\x00)";  // It stands around each argument.
  if (regex.starts_with(separator)) regex.remove_prefix(separator.size());
  if (regex.ends_with(R"("\x00)")) regex.remove_suffix(separator.size());
  const std::string start = format(R"("{}":")", key);
  Bounds all{.is_exact = true};
  for (const auto& [text, is_exact] : choices_of_regex(regex)) {
    const std::size_t at = text.find(start);
    std::string value = at == std::string::npos ? "*" + text : text.substr(at + start.size());
    const std::size_t end = value.find('"');
    // It may be about another argument, or about escapes in the JSON.
    if (value.contains('\\') ||
        (at == std::string::npos && (kind == EffectKind::write || end != std::string::npos)))
      return Bounds::unknown(kind);
    const bool is_whole =
        at == 0 && is_exact && (end == std::string::npos || end + 1 == value.size());
    value.resize(std::min(end, value.size()));
    if (end == std::string::npos) value += '*';
    if (kind != EffectKind::exec) {
      // The path is as the model spelled it, so only its names tell.
      const std::string names =
          value.substr(std::min(value.find_first_not_of("*./"), value.size()));
      const bool is_hidden = value.ends_with("." + names) && !names.empty();
      const Bounds paths =
          paths_like(value.starts_with('/') ? value : format("*{}{}", is_hidden ? "." : "", names));
      all = {.wide = std::move(all.wide)};
      all.wide.insert(all.wide.end(), paths.wide.begin(), paths.wide.end());
      continue;
    }
    const Bounds one = commands_like(value, LastStar::needs_word);
    all.wide.insert(all.wide.end(), one.wide.begin(), one.wide.end());
    all.texts.insert(all.texts.end(), one.texts.begin(), one.texts.end());
    if (is_whole) all.narrow.insert(all.narrow.end(), one.narrow.begin(), one.narrow.end());
    all.is_exact = all.is_exact && is_whole && one.is_exact;
  }
  return all;
}

class GeminiAdder {
 public:
  GeminiAdder(const GeminiRule& rule, Draft& draft)
      : rule_(rule), draft_(draft), base_(rule.base), regex_(rule.one("argsPattern")) {}

  void add() {
    const std::vector<std::string> tools = rule_.all("toolName");
    const std::string server = rule_.one("mcpName");
    const auto names = [&](std::string_view tool) {
      return std::ranges::count(tools, tool) > 0 || std::ranges::count(tools, "*") > 0;
    };
    writes_all_ = names("write_file") && names("replace");
    for (const std::string& tool : tools) {
      base_.shown = cut(tool, 200);
      if (!server.empty()) {
        add_mcp(server, tool);
      } else if (tool == "*") {
        for (const std::string_view one : {gemini_shell, {"read_file"}, {"web_fetch"}})
          add_own(one);
        for (const std::string_view one : gemini_known_tools) add_own(one);
        put_tool({{"mcp", "host:gemini"}, {"*"}, true, true});
      } else if (tool.starts_with("mcp_")) {
        Bounds bounds = mcp_tools_like(tool.substr(4));
        if (tool.contains('*') && !tool.ends_with("_*")) bounds = bounds.only_wide();
        // Gemini takes all that stands before `_*` for the server's name.
        if (tool.ends_with("_*") && tool.size() > 6)
          bounds.narrow = {"mcp:" + escape_segment(tool.substr(4, tool.size() - 6))};
        put_tool(std::move(bounds));
      } else {
        add_own(tool);
      }
    }
  }

 private:
  bool allows() const { return base_.verdict == Verdict::allow; }

  void put(EffectKind kind, Bounds bounds, bool is_partial = false) {
    if (!base_.why.empty()) bounds = bounds.only_wide();
    ForeignRule rule = base_.with(kind, std::move(bounds));
    if (rule.why.empty() && !regex_.empty()) rule.why = "a policy cannot match its argsPattern";
    rule.is_partial = is_partial;
    draft_.add(std::move(rule));
  }

  void put_tool(Bounds bounds) {
    if (!regex_.empty()) bounds = bounds.only_wide();
    put(EffectKind::tool, std::move(bounds));
  }

  void add_mcp(const std::string& server, const std::string& tool) {
    const std::string pattern = format("mcp:{}{}", server == "*" ? server : escape_segment(server),
                                       tool == "*" ? "" : ":" + escape_segment(tool));
    const bool is_plain = tool == "*" || (server != "*" && !tool.contains('*'));
    put_tool(is_plain ? Bounds::exactly(pattern) : Bounds{.wide = {pattern}});
  }

  Bounds bounds_of(EffectKind kind, std::string_view key) const {
    return regex_.empty() ? Bounds::total(kind) : argument_bounds(regex_, key, kind);
  }

  void add_commands() {
    const std::vector<std::string> prefixes = rule_.all("commandPrefix");
    const std::string regex = rule_.one("commandRegex");
    if (!join(prefixes, "").empty() || prefixes.size() > 1) {
      for (const std::string& prefix : prefixes) {
        base_.shown = json_quote(prefix);
        Bounds bounds = commands_like(prefix + " *");
        if (prefix.contains('*') || prefix.empty() || prefix.starts_with(' ') ||
            prefix.ends_with(' '))
          bounds = bounds.only_wide();
        put(EffectKind::exec, std::move(bounds));
      }
    } else if (!regex.empty()) {
      base_.shown = json_quote(regex);
      put(EffectKind::exec,
          argument_bounds(format(R"re("command":"(?:{}))re", regex), "command", EffectKind::exec));
    } else {
      put(EffectKind::exec, bounds_of(EffectKind::exec, "command"));
    }
  }

  void add_own(std::string_view tool) {
    if (tool == gemini_shell) {
      add_commands();
      return;
    }
    if (tool == "read_file") {
      put(EffectKind::read, bounds_of(EffectKind::read, "file_path"));
      return;
    }
    if (tool == "web_fetch") {
      constexpr EffectKind net = EffectKind::net;
      put(net, regex_.empty() ? Bounds::total(net) : Bounds::unknown(net));
      return;
    }
    if (tool == "replace" && allows() && !writes_all_) {
      draft_.lose(base_.line, "allow replace holds only where write_file is allowed too");
    } else if (tool == "write_file" || tool == "replace") {
      put(EffectKind::write, bounds_of(EffectKind::write, "file_path"), !writes_all_);
      if (!regex_.empty()) return;
    }
    const std::string own = draft_.own_tool(tool);
    put_tool(tool.contains('*') ? Bounds{.wide = {own}} : Bounds::exactly(own));
    const bool is_sure = base_.why.empty() && regex_.empty() && !tool.contains('*');
    if ((allows() && !is_sure) || is_listed_in(gemini_other_tools, tool) ||
        std::ranges::count(gemini_known_tools, tool) > 0)
      return;
    // Any other name may be that of a subagent.
    ForeignRule launch =
        base_.with(EffectKind::tool, Bounds::exactly(draft_.own_tool("invoke_agent")));
    launch.argument = "agent_name";
    launch.value = escape_glob(tool);
    if (!is_sure) launch.bounds = launch.bounds.only_wide();
    draft_.add(std::move(launch));
  }

  const GeminiRule& rule_;
  Draft& draft_;
  ForeignRule base_;
  std::string regex_;
  bool writes_all_ = false;
};

Result<std::vector<GeminiRule>> read_gemini_policy(std::string_view text, Draft& draft) {
  const auto document = parse_document(text);
  if (!document) return draft.refuse(document.error().at.line, document.error().message);
  std::vector<GeminiRule> rules;
  for (const Value& entry : document->children) {
    if (entry.key == "safety_checker") {
      draft.lose(entry.at.line, "safety checkers are left to Gemini CLI");
      continue;
    }
    if (entry.key != "rule" || entry.type != Value::Type::list)
      return draft.refuse(entry.key_at.line, "a policy of Gemini CLI holds only [[rule]] tables");
    for (const Value& table : entry.children) {
      auto rule = read_gemini_rule(table, draft);
      TOOLGATE_CHECK(rule);
      rules.push_back(std::move(*rule));
    }
  }
  return rules;
}

}  // namespace

Result<> import_gemini(std::string_view text, Draft& draft) {
  const std::string bare = without_json_comments(text);
  const std::size_t start = bare.find_first_not_of(" \t\r\n");
  const bool is_json = start != std::string::npos && bare[start] == '{';
  auto read = is_json ? read_gemini_settings(text, draft) : read_gemini_policy(text, draft);
  TOOLGATE_CHECK(read);
  std::vector<GeminiRule>& rules = *read;
  // Gemini does not say which of two equal priorities wins, so here the stricter does.
  std::ranges::stable_sort(rules, std::greater(), [](const GeminiRule& rule) {
    return std::pair(rule.priority, rule.base.verdict);
  });
  bool allows_writing = false;
  for (const GeminiRule& rule : rules) {
    GeminiAdder(rule, draft).add();
    const std::string tools = join(rule.all("toolName"), " ");
    if (rule.base.verdict == Verdict::allow && rule.base.why.empty() &&
        (is_listed_in(tools, "write_file") || is_listed_in(tools, "replace")))
      allows_writing = true;
  }
  // Allowing one of them must not allow the other.
  for (const std::string_view tool : {"write_file", "replace"}) {
    if (allows_writing)
      draft.add({EffectKind::tool, Verdict::ask, Bounds::exactly(draft.own_tool(tool))});
  }
  return {};
}

}  // namespace toolgate::agents

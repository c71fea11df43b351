// Claude Code's `permissions`: deny beats ask beats allow, as in a policy.
#include <algorithm>

#include "agents/adapter.h"
#include "agents/rules/wildcards.h"
#include "base/text.h"
#include "ruleset/shell/options.h"

namespace toolgate::agents {
namespace {

struct ClaudeSection {
  std::string_view tool;
  EffectKind kind;
  bool only_tightens = false;
};

// A Read deny also blocks edits, and an Edit rule is all that stands for deleting.
constexpr ClaudeSection claude_sections[] = {
    {"Bash", EffectKind::exec},         {"Read", EffectKind::read},
    {"Edit", EffectKind::write},        {"Edit", EffectKind::remove, true},
    {"Write", EffectKind::write, true}, {"WebFetch", EffectKind::net},
};

constexpr std::string_view claude_scalar_arguments =
    "run_in_background dangerouslyDisableSandbox timeout description offset limit replace_all "
    "model isolation subagent_type";

std::string_view without_blanks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

Bounds claude_commands(std::string text) {
  if (text.ends_with(":*")) text[text.size() - 2] = ' ';
  // Next to another star, the last one may need a word.
  const bool is_alone = std::ranges::count(text, '*') == 1;
  return commands_like(text, is_alone ? LastStar::may_be_nothing : LastStar::needs_word);
}

Bounds claude_hosts(std::string_view text) {
  if (!text.starts_with("domain:")) return Bounds::unknown(EffectKind::net);
  const std::string host(without_blanks(text.substr(text.find(':') + 1)));
  const std::size_t star = host.rfind('*');
  if (star == std::string::npos || host == "*" || (star == 0 && host.starts_with("*.")))
    return Bounds::exactly(host);
  return {.wide = {"*" + host.substr(std::min(host.find('.', star), host.size()))}};
}

Bounds claude_mcp_tools(std::string_view name) {
  const std::size_t end = name.find("__");
  const std::string_view server = name.substr(0, end);
  const std::string_view tool = end == std::string_view::npos ? "*" : name.substr(end + 2);
  const std::string rest = tool == "*" ? "" : ":" + tool_segment(tool);
  if (!server.contains('*')) {
    Bounds bounds = Bounds::exactly(format("mcp:{}{}", tool_segment(server), rest));
    // The server's own name may go on to a later "__".
    if (const std::size_t last = name.rfind("__"); last != end) {
      bounds.wide.push_back(
          format("mcp:{}_*:*{}", tool_segment(server), tool_segment(name.substr(last + 2))));
    }
    return bounds;
  }
  if (server == "*") return {.wide = {rest.empty() ? "mcp" : "mcp:*" + rest}};
  std::string_view lead = server.substr(0, server.find('*'));
  if (lead.ends_with('_')) lead.remove_suffix(1);
  return {.wide = {format("mcp:{}*", tool_segment(lead))}};
}

class ClaudeReader {
 public:
  explicit ClaudeReader(Draft& draft) : draft_(draft) {}

  void add(ForeignRule rule, bool may_edit) {
    const std::string text(without_blanks(rule.shown));
    const std::size_t open = text.find('(');
    const std::string tool = text.substr(0, open) == "Task" ? "Agent" : text.substr(0, open);
    std::string inner;
    if (open != std::string::npos) inner = text.substr(open + 1, text.size() - open - 2);
    rule_ = std::move(rule);
    if (tool.contains(' ') && !tool.starts_with("mcp__")) {
      draft_.lose(rule_.line,
                  format("{} is left out: it names no tool; write Bash(...) for a command",
                         cut(text, 200)));
    } else if (inner.empty() || inner == "*") {
      add_bare(tool, may_edit);
    } else {
      add_scoped(tool, replace_all(replace_all(inner, "\\(", "("), "\\)", ")"));
    }
  }

 private:
  bool allows() const { return rule_.verdict == Verdict::allow; }
  void put(EffectKind kind, Bounds bounds) { draft_.add(rule_.with(kind, std::move(bounds))); }

  void leave_out(std::string why) {
    rule_.why = std::move(why);
    put(EffectKind::tool, {});
  }

  void add_bare(const std::string& tool, bool may_edit) {
    if (tool.starts_with("mcp__")) {
      Bounds bounds = claude_mcp_tools(std::string_view(tool).substr(5));
      bounds.is_exact = bounds.is_exact || (!allows() && tool == "mcp__*");
      put(EffectKind::tool, std::move(bounds));
      return;
    }
    if (allows() && tool.contains('*')) {
      leave_out("Claude Code skips it too");
      return;
    }
    if (allows() && is_listed_in("Write MultiEdit NotebookEdit", tool)) {
      if (!may_edit) leave_out("a write rule holds for every tool, and Edit is not allowed");
      return;
    }
    bool has_section = false;
    for (const auto& [name, kind, only_tightens] : claude_sections) {
      if (!wildcard_matches(tool, name) || (only_tightens && allows())) continue;
      put(kind, Bounds::total(kind));
      has_section = true;
    }
    if (wildcard_matches(tool, "Read") && rule_.verdict == Verdict::deny)
      put(EffectKind::write, Bounds::total(EffectKind::write));
    if (has_section && !tool.contains('*')) return;
    put(EffectKind::tool, Bounds::exactly(tool == "*" ? tool : draft_.own_tool(tool)));
    const std::size_t star = tool.find('*');
    if (tool != "*" && star != std::string::npos &&
        std::string_view("mcp__").starts_with(tool.substr(0, star)))
      put(EffectKind::tool, {.wide = {"mcp"}});
  }

  void add_scoped(const std::string& tool, const std::string& inner) {
    const std::size_t colon = inner.find(':');
    const std::string argument(without_blanks(std::string_view(inner).substr(0, colon)));
    const bool names_argument = colon != std::string::npos &&
                                is_listed_in(claude_scalar_arguments, argument) &&
                                !(tool == "Bash" && inner.ends_with(":*"));
    // With a last star, a skill's rule also holds for any arguments, and for a longer name.
    const bool is_open = inner.ends_with(" *") || inner.ends_with(":*");
    const std::string skill = inner.substr(0, inner.size() - (is_open ? 2 : 0));
    if (names_argument && !allows()) {
      add_argument(tool, argument, without_blanks(std::string_view(inner).substr(colon + 1)));
    } else if (tool == "Bash") {
      put(EffectKind::exec, claude_commands(inner));
    } else if (tool == "WebFetch") {
      put(EffectKind::net, claude_hosts(inner));
    } else if (tool == "Agent") {
      add_condition(tool, "subagent_type", inner);
    } else if (tool == "Skill" && !skill.contains(' ') && !skill.starts_with('/')) {
      add_condition(tool, "skill", is_open && !allows() ? skill + '*' : skill);
    } else if (is_listed_in("Read Edit Write MultiEdit NotebookEdit Glob Grep", tool)) {
      add_path(tool, inner);
    } else {
      rule_.why = "the gate does not know this tool's patterns";
      put(EffectKind::tool,
          {.wide = tool.starts_with("mcp__") ? claude_mcp_tools(tool.substr(5)).wide
                                             : std::vector{draft_.own_tool(tool)}});
    }
  }

  void add_argument(const std::string& tool, const std::string& argument, std::string_view value) {
    rule_.is_scalar = value == "true" || value == "false";
    if (tool == "Agent" || rule_.is_scalar) {
      add_condition(tool, argument, value);
      return;
    }
    rule_.why = "the argument may be no text";
    put(EffectKind::tool, {.wide = {draft_.own_tool(tool)}});
  }

  void add_condition(const std::string& tool, const std::string& argument, std::string_view value) {
    if (allows() && value.find_first_of("*?") != std::string_view::npos) {
      leave_out("Claude Code may take its wildcard for text");
      return;
    }
    rule_.argument = argument;
    rule_.value = glob_of_wildcard(value);
    put(EffectKind::tool, Bounds::exactly(draft_.own_tool(tool)));
  }

  void add_path(const std::string& tool, std::string_view text) {
    if (allows() && tool != "Read" && tool != "Edit") {
      leave_out("Claude Code matches paths for Read and Edit only");
      return;
    }
    if (text.starts_with('!')) {
      draft_.lose(rule_.line, format("{} is left out: it may or may not make an exception",
                                     cut(rule_.shown, 200)));
      return;
    }
    const Bounds bounds = paths_of(text);
    const bool reads = is_listed_in("Read Glob Grep", tool);
    if (reads) put(EffectKind::read, bounds);
    if (!reads || (tool == "Read" && rule_.verdict == Verdict::deny))
      put(EffectKind::write, bounds);
    if (!reads && !allows()) put(EffectKind::remove, bounds);
  }

  Bounds paths_of(std::string_view text) const {
    // With one slash, an ask or a deny would hold in the project too.
    if (text.starts_with("//")) return Bounds::exactly(std::string(text.substr(allows() ? 1 : 0)));
    if (text.starts_with("~/")) return Bounds::exactly(std::string(text));
    if (text.starts_with('/'))
      return Bounds::exactly(format("{}{}", draft_.is_users_own() ? "~/.claude" : ".", text));
    const bool has_dot = text.starts_with("./");
    const std::string_view bare = text.substr(has_dot ? 2 : 0);
    const std::size_t slash = bare.find('/');
    // In an ask or a deny, a lone name matches at any depth.
    if (!allows() && slash != std::string_view::npos && bare.substr(slash) == "/**" && slash > 0 &&
        !bare.starts_with("**"))
      return Bounds::exactly(format("**/{}", bare));
    if (!allows() && !bare.empty()) return Bounds::exactly(std::string(bare));
    return Bounds::exactly(std::string(text));
  }

  Draft& draft_;
  ForeignRule rule_;
};

// Returns whether what would ask is denied.
bool read_claude_mode(Json mode, Draft& draft) {
  const std::string name = mode.string().value_or("default");
  if (name == "default" || name == "manual") return false;
  const std::uint32_t line = draft.line_of(mode);
  if (name == "plan") {
    for (const EffectKind kind : {EffectKind::write, EffectKind::remove}) {
      draft.add({kind, Verdict::deny, Bounds::total(kind).only_wide(), line, "by the mode plan",
                 "a policy has no modes"});
    }
  } else if (name == "dontAsk") {
    for (std::size_t kind = 0; kind < effect_kind_count; ++kind)
      draft.deny_the_rest(static_cast<EffectKind>(kind));
    draft.add({EffectKind::read, Verdict::allow, Bounds::exactly(".")});
  } else {
    draft.lose(line, format("the mode {} is left out: what no rule allows asks", cut(name, 80)));
  }
  return name == "dontAsk";
}

Result<std::vector<Json>> claude_rule_list(Json list, Draft& draft) {
  if (!list.is_missing() && !list.is_array())
    return draft.refuse(draft.line_of(list), "rules stand in a list of strings");
  std::vector<Json> rules = list.elements();
  for (const Json rule : rules) {
    const std::string text(without_blanks(rule.text()));
    if (text.empty() || text.starts_with('(') || text.contains('(') != text.ends_with(')')) {
      return draft.refuse(draft.line_of(rule),
                          format("{} is no rule; write Tool or Tool(pattern)", rule.raw()));
    }
  }
  return rules;
}

}  // namespace

Result<> import_claude(std::string_view text, Draft& draft) {
  const auto root = draft.read_json(text);
  TOOLGATE_CHECK(root);
  const Json permissions = (*root)["permissions"];
  if (!permissions.is_object()) {
    return draft.lacks_rules(draft.line_of(permissions.is_missing() ? *root : permissions),
                             "it has no \"permissions\" object, as Claude Code's settings do");
  }
  draft.let_strictest_win();
  for (const auto& [key, value] : permissions.members()) {
    if (!is_listed_in("allow ask deny defaultMode", key) && value.raw() != "[]")
      draft.lose(draft.line_of(value), format("permissions.{} is left out", cut(key, 80)));
  }
  for (const std::string_view key : {"hooks", "sandbox"}) {
    if (const Json value = (*root)[key]; !value.is_missing())
      draft.lose(draft.line_of(value), format("\"{}\" is left to Claude Code", key));
  }
  const bool never_asks = read_claude_mode(permissions["defaultMode"], draft);
  ClaudeReader reader(draft);
  for (const Verdict verdict : {Verdict::allow, Verdict::ask, Verdict::deny}) {
    const auto rules = claude_rule_list(permissions[name_of(verdict)], draft);
    TOOLGATE_CHECK(rules);
    const bool may_edit = std::ranges::count(*rules, "\"Edit\"", &Json::raw) > 0;
    for (const Json rule : *rules) {
      reader.add({.verdict = never_asks && verdict == Verdict::ask ? Verdict::deny : verdict,
                  .line = draft.line_of(rule),
                  .shown = rule.text()},
                 may_edit);
    }
  }
  return {};
}

}  // namespace toolgate::agents

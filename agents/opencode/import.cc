// opencode's `permission`: wildcards over a permission's name and its subject. The last match wins.
#include <algorithm>
#include <ranges>

#include "agents/adapter.h"
#include "agents/rules/wildcards.h"
#include "base/text.h"
#include "ruleset/shell/options.h"

namespace toolgate::agents {
namespace {

struct OpencodeRule {
  std::string permission;
  std::string pattern;
  ForeignRule rule;
};

constexpr std::string_view opencode_section_keys = "bash read edit webfetch external_directory";
// The gate knows their effects, so no default of `tools` holds for them.
constexpr std::string_view opencode_known_tools[] = {"glob", "grep", "list", "lsp", "todowrite"};

class OpencodeReader {
 public:
  explicit OpencodeReader(Draft& draft) : draft_(draft) {}

  // Those of the settings, or of one of their agents, from the lowest precedence up.
  Result<> read(Json settings, std::vector<OpencodeRule>& rules) const {
    for (const auto& [tool, enabled] : settings["tools"].members()) {
      const std::string key = is_listed_in("write patch multiedit", tool) ? "edit" : tool;
      const Verdict verdict = enabled.boolean() == true ? Verdict::allow : Verdict::deny;
      rules.push_back(
          {key, "*", {.verdict = verdict, .line = draft_.line_of(enabled), .shown = tool}});
    }
    const Json table = settings["permission"];
    if (!table.is_object())
      return table.is_missing() ? Result<>() : read_one("*", "*", table, rules);
    for (const auto& [permission, value] : table.members()) {
      if (!value.is_object()) TOOLGATE_CHECK(read_one(permission, "*", value, rules));
      std::vector<JsonMember> patterns = value.members();
      // JavaScript moves such keys to the front.
      std::ranges::stable_partition(patterns, [](const JsonMember& member) {
        return member.key.find_first_not_of("0123456789") == std::string::npos;
      });
      for (const auto& [pattern, action] : patterns)
        TOOLGATE_CHECK(read_one(permission, pattern, action, rules));
    }
    return {};
  }

  // A path outside the project must pass this as well as `read` or `edit`.
  void add_outside(const std::vector<OpencodeRule>& rules) {
    for (const auto& [permission, pattern, rule] : std::views::reverse(rules)) {
      if (!wildcard_matches(permission, "external_directory")) continue;
      Bounds bounds = paths_of(pattern);
      if (rule.verdict == Verdict::allow && permission != "*") {
        draft_.lose(rule.line, format("allow {} is left out: list the folder under read or write",
                                      rule.shown));
      }
      for (const EffectKind kind : {EffectKind::read, EffectKind::write, EffectKind::remove}) {
        if (rule.verdict != Verdict::deny) break;
        if (bounds.is_total && rule.agent.empty()) {
          draft_.deny_the_rest(kind);
        } else {
          draft_.add(rule.with(kind, {.wide = bounds.wide, .is_exact = bounds.is_exact}));
        }
      }
      if (!bounds.is_total) continue;
      denies_outside_ = denies_outside_ || (rule.verdict == Verdict::deny && rule.agent.empty());
      return;
    }
  }

  void add(const OpencodeRule& given) {
    const auto& [permission, pattern, rule] = given;
    const bool is_total = pattern.find_first_not_of('*') == std::string::npos && !pattern.empty();
    const auto names = [&](std::string_view key) {
      return wildcard_matches(given.permission, key);
    };
    if (names("bash")) draft_.add(rule.with(EffectKind::exec, commands_like(pattern)));
    if (names("read")) add_path(EffectKind::read, given);
    if (names("edit")) add_path(EffectKind::write, given);
    // To opencode `rm` is a command and no edit, so an allow does not carry over to deleting.
    if (names("edit") && rule.verdict != Verdict::allow) add_path(EffectKind::remove, given);
    if (names("webfetch")) {
      constexpr EffectKind net = EffectKind::net;
      draft_.add(rule.with(net, is_total ? Bounds::total(net) : Bounds::unknown(net)));
    }
    if (!is_listed_in(opencode_section_keys, permission) && permission != "doom_loop")
      add_tools(given, is_total);
  }

  void add_defaults() {
    add({"read", "*.env.example", {.verdict = Verdict::allow}});
    add({"read", "*.env.*", {.verdict = Verdict::ask}});
    add({"read", "*.env", {.verdict = Verdict::ask}});
    if (denies_outside_) add({"read", "*", {.verdict = Verdict::allow}});
  }

 private:
  Result<> read_one(const std::string& permission, const std::string& pattern, Json action,
                    std::vector<OpencodeRule>& rules) const {
    const std::uint32_t line = draft_.line_of(action);
    if (permission.size() > 200) return draft_.refuse(line, "the permission's name is too long");
    for (const Verdict verdict : {Verdict::allow, Verdict::ask, Verdict::deny}) {
      if (action.string() != name_of(verdict)) continue;
      const std::string shown = format("{} {}", permission, json_quote(cut(pattern, 200)));
      rules.push_back({permission, pattern, {.verdict = verdict, .line = line, .shown = shown}});
      return {};
    }
    return draft_.refuse(line,
                         format(R"(an action is "allow", "ask" or "deny", not {})", action.raw()));
  }

  static Bounds paths_of(std::string_view pattern) {
    // opencode fills in {env:NAME} and {file:PATH} before it reads the text.
    if (pattern.contains("{env:") || pattern.contains("{file:"))
      return Bounds::unknown(EffectKind::read);
    if (pattern.starts_with("$HOME")) return paths_like(format("~{}", pattern.substr(5)));
    return paths_like(pattern);
  }

  void add_path(EffectKind kind, const OpencodeRule& given) {
    ForeignRule rule = given.rule.with(kind, paths_of(given.pattern));
    if (given.pattern.find_first_of("/~$") == 0 || given.pattern.starts_with("..")) {
      rule.bounds.narrow.clear();
      if (rule.verdict == Verdict::allow) rule.bounds.is_exact = false;
      rule.why = "opencode matches this against paths inside the project";
    }
    draft_.add(std::move(rule));
  }

  void add_tools(const OpencodeRule& given, bool is_total) {
    const auto& [permission, pattern, rule] = given;
    const auto put = [&](Bounds bounds) {
      if (!is_total) bounds = bounds.only_wide();
      draft_.add(given.rule.with(EffectKind::tool, std::move(bounds)));
    };
    if (!is_total && (permission == "task" || permission == "skill")) {
      ForeignRule conditional =
          rule.with(EffectKind::tool, Bounds::exactly(draft_.own_tool(permission)));
      conditional.argument = permission == "task" ? "subagent_type" : "name";
      conditional.value = glob_of_wildcard(pattern);
      draft_.add(std::move(conditional));
      return;
    }
    if (permission == "*") {
      for (const std::string_view tool : opencode_known_tools) {
        if (rule.verdict != Verdict::allow) put(Bounds::exactly(draft_.own_tool(tool)));
      }
      put({{"mcp", "host:opencode"}, {"*"}, true, true});
      return;
    }
    Bounds bounds = mcp_tools_like(permission);
    const std::string own = draft_.own_tool(replace_all(permission, "?", "*"));
    if (bounds.wide.empty()) bounds.narrow = {own};
    bounds.wide.push_back(own);
    put(std::move(bounds));
  }

  Draft& draft_;
  bool denies_outside_ = false;
};

}  // namespace

Result<> import_opencode(std::string_view text, Draft& draft) {
  const auto root = draft.read_json(text);
  TOOLGATE_CHECK(root);
  const Json agents = (*root)["agent"];
  if ((*root)["permission"].is_missing() && (*root)["tools"].is_missing() && agents.is_missing())
    return draft.lacks_rules(draft.line_of(*root),
                             "it has no \"permission\", as opencode's settings do");
  OpencodeReader reader(draft);
  std::vector<OpencodeRule> rules;
  TOOLGATE_CHECK(reader.read(*root, rules));
  const std::string usual = (*root)["default_agent"].string().value_or("build");
  TOOLGATE_CHECK(reader.read(agents[usual], rules));
  reader.add_outside(rules);
  for (const OpencodeRule& rule : std::views::reverse(rules)) reader.add(rule);
  reader.add_defaults();

  for (const auto& [name, settings] : agents.members()) {
    std::vector<OpencodeRule> own;
    if (name != usual) TOOLGATE_CHECK(reader.read(settings, own));
    if (own.empty()) continue;
    if (name.empty() || name.size() > 200)
      return draft.refuse(draft.line_of(settings), "the agent's name is empty or too long");
    draft.lose(
        draft.line_of(settings),
        format("the agent {0} keeps only its asks and denies, which hold with --agent {0}", name));
    std::erase_if(own, [](const OpencodeRule& one) { return one.rule.verdict == Verdict::allow; });
    for (OpencodeRule& one : own) one.rule.agent = name;
    reader.add_outside(own);
    for (const OpencodeRule& one : own) reader.add(one);
  }
  return {};
}

}  // namespace toolgate::agents

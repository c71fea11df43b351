// The `permissions` of Claude Code's settings.
#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "agents/adapter.h"
#include "agents/rules/command_forms.h"
#include "base/text.h"
#include "ruleset/engine/path.h"

namespace toolgate::agents {
namespace {

// An allow for one of these would lift the other sections too.
constexpr std::string_view claude_effect_tools[] = {
    "Bash", "Monitor", "Read", "Glob", "Grep", "LSP", "Write", "Edit", "NotebookEdit", "WebFetch"};
constexpr std::string_view claude_plain_tools[] = {"Agent", "Skill", "WebSearch", "Workflow"};
// They run unasked unless a rule names them, and only a Read rule that denies holds them.
constexpr std::string_view claude_reading_commands = "cat diff du find grep head ls stat tail wc";

// As .gitignore has it. What the rule's own syntax might act on becomes a wildcard, and then
// `is_exact` is cleared.
std::string ignore_pattern(std::span<const Step> steps, bool& is_exact) {
  std::vector<std::string> names;
  for (const Step& step : steps) {
    const bool has_set =
        step.kind == Step::Kind::glob && step.text.find_first_of("?[\\") != std::string::npos;
    std::string name = step.kind == Step::Kind::any_depth ? "**" : starred(step);
    is_exact = is_exact && !has_set;
    for (char& byte : name) {
      const bool is_star = byte == '*' && step.kind != Step::Kind::name;
      if (is_star || is_plain_name({Step::Kind::name, {byte}}, inert_signs) ||
          static_cast<unsigned char>(byte) >= 0x80 || (byte == ' ' && &byte != &name.back()))
        continue;
      byte = '*';
      is_exact = false;
    }
    names.push_back(std::move(name));
  }
  return join(names, "/");
}

class ClaudeWriter {
 public:
  explicit ClaudeWriter(Projection& projection) : projection_(projection) {}

  std::string write() {
    for (const ProjectedRule& rule : projection_.rules(EffectKind::exec)) {
      for (std::string& form : wildcard_forms(rule, projection_)) {
        form = replace_all(replace_all(form, "(", "\\("), ")", "\\)");
        // A last `:*` would be read as ` *`.
        add(rule.verdict, format("Bash({}{})", form, form.ends_with(":*") ? "*" : ""));
        // Next to another star, the last one may need a word.
        const std::string_view bare = std::string_view(form).substr(0, form.size() - 2);
        if (form.ends_with(" *") && bare.contains('*')) add(rule.verdict, format("Bash({})", bare));
      }
    }
    for (const ProjectedRule& rule : projection_.rules(EffectKind::read)) add_path("Read", rule);
    for (const ProjectedRule& rule : projection_.rules(EffectKind::write)) add_path("Edit", rule);
    for (const ProjectedRule& rule : projection_.rules(EffectKind::net)) add_host(rule);
    for (const ProjectedRule& rule : projection_.rules(EffectKind::tool)) add_tool(rule);
    add_own_tools();
    add_defaults();
    hold_reading_commands();

    std::vector<std::string> members{
        format(R"("defaultMode": "{}")", never_asks_ ? "dontAsk" : "default")};
    for (const Verdict verdict : {Verdict::allow, Verdict::ask, Verdict::deny})
      members.push_back(
          format("\"{}\": {}", name_of(verdict), json_block('[', lists_[verdict], 2)));
    return json_block('{', {"\"permissions\": " + json_block('{', members, 1)}, 0) + "\n";
  }

 private:
  void add(Verdict verdict, std::string_view rule) {
    if (seen_.emplace(verdict, rule).second) lists_[verdict].push_back(json_quote(rule));
  }

  void add_path(std::string_view tool, const ProjectedRule& rule) {
    const Places& places = projection_.places();
    bool is_exact = true;
    const bool says_below = rule.pattern.text.ends_with("/**");
    const auto text_of = [&](std::string_view start, std::span<const Step> steps) {
      const std::string path = ignore_pattern(steps, is_exact);
      return format("{}({}{}{})", tool, start, path, path.empty() ? "**" : says_below ? "/**" : "");
    };
    std::vector<std::string> texts;
    for (const Steps& steps : rule.inside) {
      // A lone name would match at any depth, unless it is given from the filesystem's root.
      if (rule.allows() && steps.size() == 1 && !says_below) {
        Steps absolute = literal_path_pattern(places.project, PathReach::tree).steps;
        absolute.push_back(steps.front());
        texts.push_back(text_of("//", absolute));
      } else {
        const bool floats = !steps.empty() && steps.front().kind == Step::Kind::any_depth;
        texts.push_back(text_of(floats ? "" : "./", steps));
      }
    }
    if (rule.outside && reaches_outside(rule)) {
      const Steps home = literal_path_pattern(places.home, PathReach::tree).steps;
      const bool is_home = rule.outside->size() >= home.size() &&
                           std::ranges::equal(home, std::span(*rule.outside).first(home.size()), {},
                                              &Step::text, &Step::text);
      texts.push_back(text_of(is_home ? "~/" : "//",
                              std::span(*rule.outside).subspan(is_home ? home.size() : 0)));
    }
    if (!is_exact) {
      projection_.lose(rule, rule.allows() ? "is left out: it holds signs that Claude Code acts on"
                                           : "widens: wildcards stand for some of its signs");
      if (rule.allows()) return;
    }
    for (const std::string& text : texts) add(rule.verdict, text);
  }

  bool reaches_outside(const ProjectedRule& rule) {
    if (rule.allows() && rule.kind == EffectKind::write) {
      projection_.lose(rule, "holds only in the project: an Edit rule also allows reading");
      return false;
    }
    if (!rule.is_floating()) return true;
    if (rule.verdict == Verdict::ask && (rule.kind != EffectKind::read || !reads_outside_))
      return false;
    const std::vector<std::string_view> above = path_names(projection_.places().project);
    if (std::ranges::any_of(
            above, [&](auto name) { return step_matches(rule.pattern.steps.back(), name); }))
      projection_.lose(rule, "may widen to the whole project, whose own path it matches");
    return true;
  }

  void add_host(const ProjectedRule& rule) {
    const Steps& steps = rule.pattern.steps;
    std::vector<std::string> labels;
    for (const Step& step : std::span(steps).first(steps.size() - 1)) {
      if (step.kind != Step::Kind::glob) labels.insert(labels.begin(), starred(step));
    }
    const std::string host = join(labels, ".");
    const bool has_port = steps.back().kind == Step::Kind::name;
    if (rule.allows() && (has_port || host == "*")) {
      projection_.lose(rule, "is left out: a domain rule holds for any port and address");
      return;
    }
    if (has_port) projection_.lose(rule, "widens to every port");
    if (rule.allows()) projection_.loosen("", "an allowed domain is allowed on every port");
    add(rule.verdict, format("WebFetch(domain:{})", host));
  }

  void add_tool(const ProjectedRule& rule) {
    const Pattern& pattern = rule.pattern;
    const std::string tool = wire_part(pattern, 2);
    if (step_matches(pattern.steps.front(), "mcp")) {
      const std::string server = wire_part(pattern, 1);
      if (rule.allows() && (server.contains("__") || tool != starred(tool_part(pattern, 2)))) {
        projection_.lose(rule, "is left out: other tools could get the same name");
        return;
      }
      add(rule.verdict,
          server == "*" && tool == "*" ? "mcp__*" : format("mcp__{}__{}", server, tool));
    }
    if (!step_matches(pattern.steps.front(), "host") ||
        !step_matches(tool_part(pattern, 1), "claude"))
      return;
    if (!rule.allows()) {
      add(rule.verdict, tool);
      return;
    }
    if (std::ranges::count(claude_plain_tools, tool) +
            std::ranges::count(claude_effect_tools, tool) ==
        0)
      projection_.lose(rule, format("holds only for {}", join(claude_plain_tools, ", ")));
  }

  void add_own_tools() {
    for (const std::string_view tool : claude_plain_tools) {
      const auto verdict = projection_.verdict_on(std::string(tool));
      add(verdict.value_or(projection_.fallback(EffectKind::tool)), tool);
    }
    projection_.loosen("",
                       "Claude Code never asks about some tools and read-only commands, such "
                       "as `git status`, and some documentation sites, unless a rule names them");
  }

  void add_defaults() {
    constexpr std::pair<EffectKind, std::string_view> sections[] = {{EffectKind::exec, "Bash"},
                                                                    {EffectKind::read, "Read"},
                                                                    {EffectKind::write, "Edit"},
                                                                    {EffectKind::net, "WebFetch"},
                                                                    {EffectKind::tool, "mcp__*"}};
    for (const auto& [kind, tool] : sections) {
      const auto verdict = projection_.written_default(kind);
      if (!verdict) continue;
      const auto& rules = projection_.rules(kind);
      // Reads in the project run unasked in every mode, so only a rule holds them.
      const bool opens_project = std::ranges::any_of(rules, [](const ProjectedRule& rule) {
        return rule.allows() && std::ranges::any_of(rule.inside, &Steps::empty);
      });
      const bool has_allow = std::ranges::any_of(rules, &ProjectedRule::allows);
      if (!has_allow || (kind == EffectKind::read && !opens_project)) {
        add(*verdict, tool);
        if (has_allow) projection_.note("read.default holds for all reads: no allow can beat it");
      } else if (*verdict == Verdict::deny && !std::exchange(never_asks_, true)) {
        projection_.note(
            "a default denies, which takes the mode dontAsk: all that would ask is denied");
      }
    }
  }

  void hold_reading_commands() {
    const bool asks_to_read = projection_.written_default(EffectKind::read) ||
                              std::ranges::count(projection_.rules(EffectKind::read), Verdict::ask,
                                                 &ProjectedRule::verdict) > 0;
    const auto verdict = projection_.written_default(EffectKind::exec);
    if (!verdict && !asks_to_read) return;
    for (const std::string_view program : split(claude_reading_commands, ' '))
      add(verdict.value_or(Verdict::ask), format("Bash({} *)", program));
  }

  Projection& projection_;
  bool reads_outside_ =
      std::ranges::any_of(projection_.rules(EffectKind::read),
                          [](const ProjectedRule& rule) { return rule.allows() && rule.outside; });
  std::map<Verdict, std::vector<std::string>> lists_;
  std::set<std::pair<Verdict, std::string>> seen_;
  bool never_asks_ = false;
};

}  // namespace

ExportedPolicy export_claude(Projection& projection) {
  return {{{"permissions", ".claude/settings.json", ClaudeWriter(projection).write()}}};
}

}  // namespace toolgate::agents

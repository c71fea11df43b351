// opencode's `permission`, in which `*` is any text and the last match wins.
#include <algorithm>
#include <map>
#include <span>

#include "agents/adapter.h"
#include "agents/rules/command_forms.h"
#include "agents/rules/overlap.h"
#include "base/text.h"
#include "ruleset/engine/path.h"

namespace toolgate::agents {
namespace {

constexpr std::string_view opencode_searchers[] = {"glob", "grep", "list", "lsp"};
constexpr std::string_view opencode_plain_tools[] = {"task", "skill", "websearch", "question"};

// The members of an object, in order of precedence.
class OrderedTable {
 public:
  void set(const std::string& key, Verdict verdict) {
    set_raw(key, format("\"{}\"", name_of(verdict)));
  }
  void set_raw(const std::string& key, std::string value) {
    members_[key] = {count_++, std::move(value)};
  }

  std::string text(std::size_t depth) const {
    std::map<std::size_t, std::string> ordered;
    // opencode would fill in {env:NAME} and {file:PATH}, even inside a string.
    for (const auto& [key, member] : members_)
      ordered[member.first] =
          format("{}: {}", replace_all(json_quote(key), "{", "\\u007b"), member.second);
    return json_block('{', mapped(ordered, &decltype(ordered)::value_type::second), depth);
  }

 private:
  std::map<std::string, std::pair<std::size_t, std::string>> members_;
  std::size_t count_ = 0;
};

// A star crosses folders here, so this matches at least what the steps do.
std::string crossing_text(std::span<const Step> steps) {
  std::string text;
  for (const Step& step : steps) {
    const std::string name = starred(step);
    text += text.ends_with('*') && name.starts_with('*') ? name.substr(1) : name;
    if (step.kind != Step::Kind::any_depth && &step != &steps.back()) text += '/';
  }
  return text;
}

// Nothing unless it matches no more than the steps do.
std::vector<std::string> opencode_allowed_paths(std::span<const Step> steps) {
  std::string path;
  while (!steps.empty() && steps.front().kind == Step::Kind::name) {
    if (!is_plain_name(steps.front(), "-_.@+, ")) return {};
    path += steps.front().text + "/";
    steps = steps.subspan(1);
  }
  if (steps.empty() && !path.empty()) return {path.substr(0, path.size() - 1), path + "*"};
  const bool floats = !steps.empty() && steps.front().kind == Step::Kind::any_depth;
  if (floats) steps = steps.subspan(1);
  if (steps.empty() ||
      (steps.size() == 1 && steps.front().text == "*" && steps.front().kind == Step::Kind::glob))
    return {path + "*"};
  if (steps.size() > 1 || !floats) return {};
  const Step& last = steps.front();
  if (is_plain_name(last, "-_.")) return {path + last.text, format("{}*/{}", path, last.text)};
  const bool is_suffix = last.kind == Step::Kind::glob && last.text.starts_with('*') &&
                         is_plain_name({Step::Kind::name, last.text.substr(1)}, "-_.");
  return is_suffix ? std::vector{path + last.text} : std::vector<std::string>();
}

class OpencodeWriter {
 public:
  explicit OpencodeWriter(Projection& projection) : projection_(projection) {}

  std::string write() {
    top_.set("*", projection_.fallback(EffectKind::tool));
    for (const ProjectedRule& rule : projection_.rules(EffectKind::tool)) add_tool(rule);
    for (const std::string_view tool : opencode_plain_tools) {
      const std::string name(tool);
      top_.set(name, projection_.verdict_on(name).value_or(projection_.fallback(EffectKind::tool)));
    }
    top_.set("todowrite", least_for("todowrite"));
    top_.set("doom_loop", Verdict::ask);
    top_.set("external_directory", Verdict::ask);
    add_searchers();
    add_fetch();
    add_commands();
    add_paths("read", EffectKind::read, least_for("read"));
    add_paths("edit", EffectKind::write, least_for("edit write multiedit apply_patch"));
    projection_.loosen("", "the rules of an agent in opencode's settings beat these");
    return json_block('{', {"\"permission\": " + top_.text(1)}, 0) + "\n";
  }

 private:
  // What the rules of `tools` make of every call to these.
  Verdict least_for(std::string_view tools) const {
    Verdict least = Verdict::allow;
    for (const std::string_view tool : split(tools, ' '))
      least = std::max(least, projection_.verdict_on(std::string(tool)).value_or(least));
    return least;
  }

  void add_tool(const ProjectedRule& rule) {
    const Pattern& pattern = rule.pattern;
    const std::string tool = wire_part(pattern, 2);
    if (!rule.allows() && step_matches(pattern.steps.front(), "host") &&
        step_matches(tool_part(pattern, 1), "opencode"))
      set_pattern(top_, tool, rule.verdict);
    if (!step_matches(pattern.steps.front(), "mcp")) return;
    const std::string server = wire_part(pattern, 1);
    const auto starts_alike = [&](const ServerSettings& other) {
      return other.name != server &&
             (other.name.starts_with(server + "_") || server.starts_with(other.name + "_"));
    };
    if (rule.allows() &&
        (tool != starred(tool_part(pattern, 2)) ||
         std::ranges::any_of(projection_.policy().settings().servers, starts_alike))) {
      projection_.lose(rule, "is left out: other tools could get the same name");
      return;
    }
    top_.set(format("{}_{}", server, tool), rule.verdict);
  }

  // Their rules see the pattern that is searched for, and not the folder.
  void add_searchers() {
    Verdict verdict = projection_.written_default(EffectKind::read).value_or(Verdict::allow);
    for (const ProjectedRule& rule : projection_.rules(EffectKind::read)) {
      if (rule.inside.empty()) continue;
      if (rule.allows() && rule.inside.back().empty()) verdict = Verdict::allow;
      if (rule.allows()) continue;
      verdict = std::max(verdict, rule.inside.back().empty() ? rule.verdict : Verdict::ask);
      projection_.loosen("", "searching cannot be denied by path, so glob and grep always ask");
    }
    for (const std::string_view tool : opencode_searchers)
      top_.set(std::string(tool), std::max(verdict, least_for(tool)));
  }

  void add_fetch() {
    Verdict verdict = std::max(projection_.fallback(EffectKind::net), least_for("webfetch"));
    for (const ProjectedRule& rule : projection_.rules(EffectKind::net)) {
      projection_.lose(rule, rule.allows() ? "is left out: webfetch has one verdict for all hosts"
                                           : "widens to all hosts");
      verdict = std::max(verdict, rule.verdict);
    }
    top_.set("webfetch", verdict);
  }

  void add_commands() {
    const Verdict least = least_for("bash");
    OrderedTable table;
    const Verdict otherwise = std::max(least, projection_.fallback(EffectKind::exec));
    table.set("*", otherwise);
    bool follows_allow = false;
    for (const ProjectedRule& rule : projection_.rules(EffectKind::exec)) {
      if (std::exchange(follows_allow, rule.allows()) && !rule.allows()) {
        // opencode does not look at a redirection's file, so no allow may cover one.
        for (const char* form : {"*>*", "*<*"}) table.set(form, otherwise);
      }
      for (const std::string& form : wildcard_forms(rule, projection_))
        set_pattern(table, form, std::max(least, rule.verdict));
    }
    top_.set_raw("bash", table.text(2));
  }

  // JavaScript would move a key of digits to the front, and opencode expands `~` and `$HOME`.
  static void set_pattern(OrderedTable& table, std::string text, Verdict verdict) {
    if (text.find_first_not_of("0123456789") == std::string::npos ||
        text.find_first_of("~$") == 0) {
      if (verdict == Verdict::allow) return;
      text.front() = '?';
    }
    table.set(text, verdict);
  }

  // Where there is no repository, paths come from the filesystem's root, so each may be nested.
  static void close_path(OrderedTable& table, std::span<const Step> steps, Verdict verdict,
                         bool at_root) {
    if (!steps.empty() && steps.front().kind == Step::Kind::any_depth) steps = steps.subspan(1);
    const std::string text = steps.empty() ? "*" : crossing_text(steps);
    for (const std::string_view start : {"", "*/"}) {
      if (start.empty() ? !at_root && !text.starts_with('*') : text.starts_with('*')) continue;
      set_pattern(table, format("{}{}", start, text), verdict);
      if (!text.ends_with('*')) set_pattern(table, format("{}{}/*", start, text), verdict);
    }
  }

  void close_rule(OrderedTable& table, const ProjectedRule& rule, Verdict verdict) const {
    for (const Steps& steps : rule.inside) close_path(table, steps, verdict, true);
    if (!rule.outside || rule.is_floating()) return;
    // From the project, the path goes up to the folder that both share, and then down.
    std::span<const Step> steps = *rule.outside;
    for (const std::string_view name : path_names(projection_.places().project)) {
      if (steps.empty() || steps.front().kind != Step::Kind::name || steps.front().text != name)
        break;
      steps = steps.subspan(1);
    }
    const bool shares_only_root = steps.size() == rule.outside->size();
    // The names of the home folder would tie the file to one machine.
    const std::size_t in_home =
        rule.outside->size() -
        std::min(rule.outside->size(), path_names(projection_.places().home).size());
    const bool is_home =
        rule.pattern.start == PathStart::home && in_home > 0 && in_home < steps.size();
    close_path(table, is_home ? steps.last(in_home) : steps, verdict, shares_only_root && !is_home);
  }

  bool may_delete(const ProjectedRule& write) {
    return !comparer_.is_spent() &&
           std::ranges::any_of(
               projection_.rules(EffectKind::remove), [&](const ProjectedRule& rule) {
                 return rule.allows() &&
                        std::ranges::all_of(write.inside, [&](const Steps& written) {
                          return std::ranges::any_of(rule.inside, [&](const Steps& deleted) {
                            return comparer_.covers({.steps = deleted}, {.steps = written});
                          });
                        });
               });
  }

  void open_path(OrderedTable& table, const ProjectedRule& rule, Verdict least) {
    if (rule.kind == EffectKind::write && !may_delete(rule)) {
      projection_.lose(rule, "is left out: a patch can also delete, so add it to delete.allow");
      return;
    }
    if (rule.outside) projection_.lose(rule, "holds only in the project");
    for (const Steps& steps : rule.inside) {
      const std::vector<std::string> texts = opencode_allowed_paths(steps);
      if (texts.empty()) projection_.lose(rule, "is left out: its wildcards would cross folders");
      for (const std::string& text : texts) set_pattern(table, text, least);
    }
  }

  void add_paths(const std::string& key, EffectKind kind, Verdict least) {
    const auto written = projection_.written_default(kind);
    OrderedTable table;
    table.set("*",
              std::max(least, kind == EffectKind::read && !written ? Verdict::allow
                                                                   : projection_.fallback(kind)));
    const std::vector<ProjectedRule>& rules = projection_.rules(kind);
    for (const ProjectedRule& rule : rules) {
      if (rule.allows()) open_path(table, rule, least);
    }
    if (kind == EffectKind::write)
      ask_before_deleting(table, std::max(least, projection_.fallback(kind)));
    for (const ProjectedRule& rule : rules) {
      if (!rule.allows()) close_rule(table, rule, std::max(least, rule.verdict));
    }
    if (written == Verdict::deny) table.set("../*", Verdict::deny);
    top_.set_raw(key, table.text(2));
  }

  void ask_before_deleting(OrderedTable& table, Verdict verdict) {
    bool denies = projection_.fallback(EffectKind::remove) == Verdict::deny;
    for (const ProjectedRule& rule : projection_.rules(EffectKind::remove)) {
      if (rule.allows() || rule.origin.is_built_in()) continue;
      close_rule(table, rule, verdict);
      denies = denies || rule.verdict == Verdict::deny;
    }
    if (denies)
      projection_.loosen("",
                         "a patch that deletes is an edit, so it asks where deleting is denied");
  }

  Projection& projection_;
  OrderedTable top_;
  PatternComparer comparer_;
};

}  // namespace

ExportedPolicy export_opencode(Projection& projection) {
  return {{{"permission", "opencode.json", OpencodeWriter(projection).write()}}};
}

}  // namespace toolgate::agents

// A policy file of Gemini CLI, whose regexes run over the JSON of a call's arguments.
//
// They are RE2's, with no lookahead. Gemini skips one that is too long or has a quantifier after a
// `)`, so `(|a)` stands for `a?` here, and signs are written by their code.
#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <span>

#include "agents/adapter.h"
#include "agents/rules/command_forms.h"
#include "base/text.h"
#include "ruleset/syntax/toml_text.h"

namespace toolgate::agents {
namespace {

constexpr std::size_t max_gemini_regex = 1500;
constexpr std::string_view any_text = R"([^\x00]*)";  // A NUL ends each argument.
constexpr std::string_view within_name = R"([^/\x00]*)";

constexpr std::string_view gemini_readers[] = {"read_file", "list_directory", "glob",
                                               "grep_search"};
constexpr std::string_view gemini_shells[] = {"run_shell_command"};
constexpr std::string_view gemini_writers[] = {"write_file", "replace"};
constexpr std::string_view gemini_plain_tools[] = {"invoke_agent", "activate_skill",
                                                   "google_web_search", "read_mcp_resource",
                                                   "list_mcp_resources"};

// Gemini tidies a path, and decodes `%`, `@` and `file:`, only after its rules have seen it.
constexpr std::string_view untidy_path =
    R"(\x00"(file|dir)_path":"([~@ ]|\.\.[/"]|[^\x00]*(/\.\.?[/"]|//|[%:\\]| ")))";

// Priorities, from the lowest up.
constexpr int for_defaults = 100;
constexpr int for_search_of_project = 150;
constexpr int for_search_elsewhere = 160;
constexpr int for_allows = 200;
constexpr int for_untidy_paths = 300;
constexpr int for_each_stricter_verdict = 300;

using GeminiTools = std::span<const std::string_view>;

// Matches the text as it stands in a JSON string.
std::string json_regex(std::string_view text) {
  const std::string quoted = json_quote(text);
  std::string regex;
  for (const char byte : std::string_view(quoted).substr(1, quoted.size() - 2)) {
    const auto code = static_cast<unsigned char>(byte);
    const bool is_inert =
        std::isalnum(code) != 0 || code >= 0x80 || std::string_view(" -_/:=@%,~").contains(byte);
    regex += is_inert ? std::string{byte} : byte == '.' ? R"(\.)" : format("\\x{:02x}", code);
  }
  return regex;
}

std::string wild_regex(std::string_view text, std::string_view star) {
  return join(mapped(split(text, '*'), json_regex), star);
}

std::string command_regex(const std::vector<std::string>& forms) {
  const auto choices = mapped(forms, [](const std::string& form) {
    if (!form.ends_with(" *")) return wild_regex(form, any_text);
    return format("{}(| {})", wild_regex(form.substr(0, form.size() - 2), any_text), any_text);
  });
  return format(R"re(\x00"command":"(|{}[ /])({})"\x00)re", any_text, join(choices, "|"));
}

// Each name with the slash before it.
std::string steps_regex(std::span<const Step> steps) {
  std::string regex;
  for (const Step& step : steps) {
    regex += step.kind == Step::Kind::any_depth ? format("(|/{})", any_text)
             : step.kind == Step::Kind::name    ? "/" + json_regex(step.text)
             : step.text == "*"                 ? R"(/[^/\x00]+)"
                                                : "/" + wild_regex(starred(step), within_name);
  }
  return regex;
}

// The same from the start of a path, whose first name starts with `first`.
std::string relative_regex(std::span<const Step> steps, std::string_view first = "") {
  if (steps.empty()) return format("{}{}", first, any_text);
  if (steps.front().kind != Step::Kind::any_depth) return steps_regex(steps).substr(1);
  return format("(|{}{}/){}", first, any_text, relative_regex(steps.subspan(1), first));
}

std::string toml_regex(const std::string& regex) {
  return regex.contains('\'') || visible(regex) != regex ? toml_string(regex)
                                                         : format("'{}'", regex);
}

class GeminiWriter {
 public:
  explicit GeminiWriter(Projection& projection) : projection_(projection) {}

  std::string write() {
    add_commands();
    add_paths(EffectKind::read, gemini_readers);
    add_paths(EffectKind::write, gemini_writers);
    add_hosts();
    add_tools();
    projection_.note(
        "Gemini CLI has no policies for one project: in ~/.gemini/policies this "
        "holds in all of them, so name it with --policy instead");
    return text_;
  }

 private:
  // A rule beats the defaults, and a stricter rule a looser one.
  void add(Verdict verdict, bool is_default, const std::string& subject) {
    const int rank = std::to_underlying(verdict);
    add_at(is_default ? for_defaults + rank : for_allows + for_each_stricter_verdict * rank,
           verdict, subject);
  }

  void add_at(int priority, Verdict verdict, const std::string& subject) {
    if (!seen_.emplace(priority, subject).second) return;
    text_ += format("\n[[rule]]\n{}decision = \"{}\"\npriority = {}\n", subject,
                    verdict == Verdict::ask ? "ask_user" : name_of(verdict), priority);
  }

  static std::string subject_of(GeminiTools tools, const std::string& regex = "") {
    const std::string names = format("\"{}\"", join(tools, "\", \""));
    return format("toolName = {}\n{}", tools.size() == 1 ? names : format("[{}]", names),
                  regex.empty() ? "" : format("argsPattern = {}\n", toml_regex(regex)));
  }

  void add_rule(const ProjectedRule& rule, GeminiTools tools, const std::string& regex) {
    if (regex.size() <= max_gemini_regex) {
      add(rule.verdict, false, subject_of(tools, regex));
      return;
    }
    projection_.lose(rule, rule.allows() ? "is left out: it is too long"
                                         : "widens to every call: it is too long");
    if (!rule.allows()) add(rule.verdict, false, subject_of(tools, "."));
  }

  void add_commands() {
    const GeminiTools shell = gemini_shells;
    // With no pattern, Gemini would still run what it takes to be safe, such as `cat`.
    add(projection_.fallback(EffectKind::exec), true, subject_of(shell, "."));
    for (const ProjectedRule& rule : projection_.rules(EffectKind::exec)) {
      if (!rule.allows()) {
        add_rule(rule, shell, command_regex(forms_from_program(rule, projection_)));
      } else if (const std::string text = allowed_text(rule, projection_);
                 text.ends_with(" *") && text.size() < max_gemini_regex / 4) {
        add(rule.verdict, false,
            format("{}commandPrefix = {}\n", subject_of(shell),
                   toml_string(text.substr(0, text.size() - 2))));
      } else if (!text.empty()) {
        add_rule(rule, shell, format(R"(\x00"command":"{}")", wild_regex(text, any_text)));
      }
    }
  }

  std::string project_regex() const {
    return format(R"((|\./|{}/))", json_regex(projection_.places().project));
  }

  std::string allowed_path(std::string_view key, const Steps& steps) const {
    return format(R"(\x00"{}":"{}{}[/"])", key, project_regex(),
                  relative_regex(steps, R"([^/\x00])"));
  }

  void allow_inside(const ProjectedRule& rule, GeminiTools tools) {
    const Verdict fallback = projection_.fallback(rule.kind);
    const GeminiTools searchers = tools.subspan(1);
    for (const Steps& steps : rule.inside) {
      add_at(for_untidy_paths, fallback, subject_of(tools, std::string(untidy_path)));
      add_rule(rule, tools.first(rule.kind == EffectKind::read ? 1 : 2),
               allowed_path("file_path", steps));
      if (rule.kind != EffectKind::read) continue;
      add_rule(rule, searchers, allowed_path("dir_path", steps));
      if (!steps.empty()) continue;
      add_rule(rule, searchers,
               format(R"(\x00"dir_path":"{}")", json_regex(projection_.places().project)));
      // A search that names no folder is one of the project.
      add_at(for_search_of_project, Verdict::allow, subject_of(searchers));
      add_at(for_search_elsewhere, fallback, subject_of(searchers, R"(\x00"dir_path":)"));
    }
  }

  void add_paths(EffectKind kind, GeminiTools tools) {
    constexpr std::string_view reads_many[] = {"read_many_files"};
    add(projection_.fallback(kind), true, subject_of(tools));
    Verdict on_many = projection_.fallback(kind);
    if (kind == EffectKind::read && !projection_.written_default(kind) &&
        !projection_.places().project.empty())
      allow_inside({kind, Verdict::allow, {}, built_in_rule, "", {Steps()}}, tools);
    std::map<Verdict, std::vector<std::string>> choices;
    for (const ProjectedRule& rule : projection_.rules(kind)) {
      if (!rule.allows()) {
        on_many = std::max(on_many, rule.verdict);
        add_closed_path(rule, tools, choices[rule.verdict]);
      } else if (std::ranges::any_of(rule.pattern.steps, [](const Step& step) {
                   return step.kind == Step::Kind::glob && starred(step) != step.text;
                 })) {
        projection_.lose(rule, "is left out: only * is exported as a wildcard");
      } else {
        if (rule.outside) projection_.lose(rule, "holds only in the project");
        allow_inside(rule, tools);
      }
    }
    for (const auto& [verdict, all] : choices) add_choices(verdict, tools, all);
    // Its globs could name any file.
    if (kind == EffectKind::read) add(on_many, true, subject_of(reads_many));
  }

  void add_closed_path(const ProjectedRule& rule, GeminiTools tools,
                       std::vector<std::string>& choices) {
    std::vector<std::string> regexes;
    for (const Steps& steps : rule.inside) {
      if (steps.empty()) {
        add(rule.verdict, false, subject_of(tools));
        return;
      }
      regexes.push_back((rule.is_floating() ? "" : project_regex()) + relative_regex(steps));
    }
    if (rule.outside && !rule.is_floating()) regexes.push_back(steps_regex(*rule.outside));
    for (std::string& regex : regexes) {
      if (regex.size() > max_gemini_regex / 2) {
        add_rule(rule, tools, regex + regex);
        return;
      }
      choices.push_back(std::move(regex));
    }
  }

  // As few rules as their length allows.
  void add_choices(Verdict verdict, GeminiTools tools, const std::vector<std::string>& choices) {
    std::string group;
    for (std::size_t at = 0; at < choices.size(); ++at) {
      group += (group.empty() ? "" : "|") + choices[at];
      if (at + 1 < choices.size() && group.size() + choices[at + 1].size() < max_gemini_regex / 2)
        continue;
      add(verdict, false,
          subject_of(tools, format(R"("(file|dir)_path":"({})[/"])", std::exchange(group, ""))));
    }
  }

  void add_hosts() {
    constexpr std::string_view fetch[] = {"web_fetch"};
    add(projection_.fallback(EffectKind::net), true, subject_of(fetch));
    for (const ProjectedRule& rule : projection_.rules(EffectKind::net)) {
      if (rule.allows()) {
        projection_.lose(rule, "is left out: one call may name many hosts");
        continue;
      }
      std::string regex;
      for (const Step& label : std::span(rule.pattern.steps).first(rule.pattern.steps.size() - 1)) {
        if (label.kind != Step::Kind::name) continue;
        std::string either_case;
        for (const char byte : label.text) {
          const auto upper = static_cast<char>(std::toupper(static_cast<unsigned char>(byte)));
          either_case += upper == byte ? json_regex({&byte, 1}) : format("[{}{}]", byte, upper);
        }
        regex.insert(0, regex.empty() ? either_case : either_case + R"(\.)");
      }
      projection_.lose(rule, "widens to every fetch whose text holds that name");
      add_rule(rule, fetch, regex);
    }
  }

  void add_mcp(const ProjectedRule& rule) {
    const Step server = tool_part(rule.pattern, 1);
    const Step tool = tool_part(rule.pattern, 2);
    const bool names_server = is_plain_name(server, "-_");
    const bool names_tool = names_server && is_plain_name(tool, "-_.") &&
                            !tool.text.starts_with("mcp_") &&
                            server.text.size() + tool.text.size() < 58;  // A longer name is cut.
    if ((!names_tool && tool.text != "*") || (!names_server && server.text != "*")) {
      projection_.lose(rule, rule.allows()
                                 ? "is left out: a rule names one tool, or all of a server"
                             : names_server ? "widens to all tools of that server"
                                            : "widens to all MCP tools");
      if (rule.allows()) return;
    }
    add(rule.verdict, false,
        format("toolName = \"{}\"\nmcpName = \"{}\"\n", names_tool ? tool.text : "*",
               names_server ? server.text : "*"));
  }

  void add_tools() {
    const Verdict fallback = projection_.fallback(EffectKind::tool);
    add(fallback, true, "toolName = \"*\"\nmcpName = \"*\"\n");
    // Each with its section's default, which an ask for the tool must not lift.
    std::map<std::string_view, Verdict> own{
        {gemini_shells[0], projection_.fallback(EffectKind::exec)},
        {"web_fetch", projection_.fallback(EffectKind::net)},
        {"read_many_files", projection_.fallback(EffectKind::read)},
        {"write_todos", Verdict::ask}};
    for (const std::string_view tool : gemini_readers)
      own[tool] = projection_.fallback(EffectKind::read);
    for (const std::string_view tool : gemini_writers)
      own[tool] = projection_.fallback(EffectKind::write);
    for (const ProjectedRule& rule : projection_.rules(EffectKind::tool)) {
      if (step_matches(rule.pattern.steps.front(), "mcp")) add_mcp(rule);
      const Steps& steps = rule.pattern.steps;
      if (step_matches(steps.front(), "host") && steps.size() > 2 && is_plain_name(steps[2], "-_"))
        own.emplace(steps[2].text, Verdict::ask);
    }
    for (const auto& [tool, least] : own) {
      const Verdict verdict = projection_.verdict_on(std::string(tool)).value_or(Verdict::allow);
      if (verdict != Verdict::allow)
        add(std::max(verdict, least), false,
            subject_of({&tool, 1}, tool == gemini_shells[0] ? "." : ""));
    }
    for (const std::string_view& tool : gemini_plain_tools) {
      const auto verdict = projection_.verdict_on(std::string(tool));
      add(verdict.value_or(fallback), !verdict, subject_of({&tool, 1}));
    }
    projection_.loosen("",
                       "Gemini CLI's tools for its own notes and plans keep its own verdicts, "
                       "unless a rule names them");
  }

  Projection& projection_;
  std::string text_ = "# Exported by toolgate.\n";
  std::set<std::pair<int, std::string>> seen_;
};

}  // namespace

ExportedPolicy export_gemini(Projection& projection) {
  return {
      .parts = {{"policy", "~/.gemini/policies/toolgate.toml", GeminiWriter(projection).write()}},
      .has_comments = true};
}

}  // namespace toolgate::agents

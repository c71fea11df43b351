// Codex's .rules: a Starlark program whose calls declare rules. The strictest match wins.
#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "agents/adapter.h"
#include "agents/codex/starlark.h"
#include "agents/rules/wildcards.h"
#include "base/text.h"
#include "ruleset/shell/options.h"

namespace toolgate::agents {
namespace {

using TokenKind = StarlarkToken::Kind;

constexpr std::size_t max_codex_patterns = 4096;  // Of one rule.
constexpr std::string_view computed_rule = "it is computed by Starlark code";

bool declares_rule(const StarlarkToken& token) {
  return token.is(TokenKind::name, "prefix_rule") || token.is(TokenKind::name, "network_rule");
}

// Puts each word after each pattern. False, with no change, if that would be too much.
bool extend_prefixes(std::vector<std::string>& patterns, const auto& words) {
  std::size_t bytes = patterns.front().size();
  for (const std::string& word : words) bytes = std::max(bytes, word.size());
  if (words.size() * patterns.size() > max_codex_patterns || bytes > 1024) return false;
  std::vector<std::string> longer;
  for (const std::string& pattern : patterns) {
    for (const std::string& word : words)
      longer.push_back(format("{}{}{}", pattern, pattern.empty() ? "" : " ", command_word(word)));
  }
  patterns = std::move(longer);
  return true;
}

std::optional<std::string> literal_text(StarlarkTokens value) {
  if (value.size() != 1 || value[0].kind != TokenKind::string) return std::nullopt;
  return value[0].text;
}

// Empty unless it is a list that is written out.
std::vector<StarlarkTokens> list_items(StarlarkTokens value) {
  if (value.size() != 1 || !value[0].is(TokenKind::group, "[")) return {};
  const bool loops = std::ranges::any_of(
      value[0].inner, [](const StarlarkToken& token) { return token.is(TokenKind::name, "for"); });
  return loops ? std::vector<StarlarkTokens>() : starlark_items(value[0]);
}

// The choices for one word. Empty if they are computed.
std::vector<std::string> literal_words(StarlarkTokens value) {
  if (const auto word = literal_text(value)) return {*word};
  std::vector<std::string> words;
  for (const StarlarkTokens item : list_items(value)) {
    const auto word = literal_text(item);
    if (!word) return {};
    words.push_back(*word);
  }
  return words;
}

struct RuleCall {
  const StarlarkToken* function = nullptr;
  std::map<std::string, StarlarkTokens> arguments;
  bool is_statement = false;  // So it surely runs.
  bool is_opaque = false;     // Its arguments are not in sight.
};

class CodexReader {
 public:
  explicit CodexReader(Draft& draft) : draft_(draft) {}

  Result<> read(const std::vector<std::vector<StarlarkToken>>& statements) {
    for (const std::vector<StarlarkToken>& statement : statements) {
      if (statement.size() > 1 && statement[0].is(TokenKind::name, "def"))
        functions_.insert(statement[1].text);
    }
    for (const std::vector<StarlarkToken>& statement : statements) {
      const StarlarkToken& first = statement.front();
      if (first.is(TokenKind::name, "host_executable")) {
        draft_.lose(first.line,
                    "host_executable is left out: an allow names the program as written");
        if (statement.size() == 2 && !mentions_rule(statement)) continue;
      }
      if (statement.size() > 1 && first.is(TokenKind::name, "def") && declares_rule(statement[1]))
        return draft_.refuse(first.line, format("it gives {} another meaning", statement[1].text));
      if (first.is(TokenKind::name, "load"))
        return draft_.refuse(first.line, "it loads another file, which Codex does not allow");
      survey(statement, statement.size() == 2);
    }
    if (calls_.empty() && !statements.empty() &&
        !statements[0][0].is(TokenKind::name, "host_executable"))
      return draft_.refuse(statements[0][0].line,
                           "it calls no prefix_rule; Codex keeps its rules in rules/*.rules, "
                           "beside its config.toml");
    for (const RuleCall& call : calls_) TOOLGATE_CHECK(add(call));
    return {};
  }

 private:
  static bool mentions_rule(StarlarkTokens tokens) {
    return std::ranges::any_of(tokens, [](const StarlarkToken& token) {
      return declares_rule(token) || mentions_rule(token.inner);
    });
  }

  // Finds the calls, and the strings that code could pass to them.
  void survey(StarlarkTokens tokens, bool is_statement) {
    for (std::size_t at = 0; at < tokens.size(); ++at) {
      const StarlarkToken& token = tokens[at];
      if (declares_rule(token)) {
        const bool is_called = at + 1 < tokens.size() && tokens[at + 1].is(TokenKind::group, "(");
        add_call(token, is_called ? &tokens[++at] : nullptr, is_statement);
        continue;
      }
      if (token.kind == TokenKind::string) strings_.insert(token.text);
      if (may_make_string(token, at > 0 ? &tokens[at - 1] : nullptr)) makes_strings_ = true;
      survey(token.inner, false);
    }
  }

  bool may_make_string(const StarlarkToken& token, const StarlarkToken* before) const {
    if (token.kind == TokenKind::other) return !is_listed_in(", : =", token.text);
    if (token.kind != TokenKind::group || !before || before->kind == TokenKind::other) return false;
    if (before->kind != TokenKind::name) return true;
    return !is_listed_in("in for if else return", before->text) &&
           !(token.text == "(" && functions_.contains(before->text));
  }

  void add_call(const StarlarkToken& function, const StarlarkToken* group, bool is_statement) {
    RuleCall call{.function = &function, .is_statement = is_statement, .is_opaque = !group};
    const std::vector<std::string_view> positions =
        split(function.text == "prefix_rule" ? "pattern decision match not_match justification"
                                             : "host protocol decision justification",
              ' ');
    const auto items = group ? starlark_items(*group) : std::vector<StarlarkTokens>();
    for (std::size_t at = 0; at < items.size(); ++at) {
      StarlarkTokens value = items[at];
      std::string key(at < positions.size() ? positions[at] : "");
      if (value.size() > 2 && value[0].kind == TokenKind::name &&
          value[1].is(TokenKind::other, "=")) {
        key = value[0].text;
        value = value.subspan(2);
      }
      if (!value.empty() && value[0].is(TokenKind::other, "*")) call.is_opaque = true;
      call.arguments[key] = value;
      if (key != "pattern") {
        if (mentions_rule(value)) survey(value, false);
        continue;
      }
      const std::vector<StarlarkTokens> words = list_items(value);
      if (words.empty()) survey(value, false);
      for (const StarlarkTokens word : words) {
        if (literal_words(word).empty()) survey(word, false);
      }
    }
    calls_.push_back(std::move(call));
  }

  Result<> add(const RuleCall& call) {
    ForeignRule rule{.line = call.function->line, .shown = call.function->text};
    const auto argument = [&](const std::string& key) {
      const auto found = call.arguments.find(key);
      return found == call.arguments.end() || call.is_opaque ? StarlarkTokens() : found->second;
    };
    const bool is_network = rule.shown == "network_rule";
    const StarlarkTokens subject = argument(is_network ? "host" : "pattern");
    if (subject.empty() && !call.is_opaque)
      return draft_.refuse(rule.line,
                           rule.shown + (is_network ? " needs a host" : " needs a pattern"));
    for (const auto& [key, value] : call.arguments) {
      if (!call.is_opaque &&
          (key.empty() ||
           !is_listed_in("pattern decision match not_match justification host protocol", key)))
        return draft_.refuse(rule.line, format("{} takes no argument \"{}\"", rule.shown, key));
    }

    const StarlarkTokens given = argument("decision");
    const auto decision = given.empty() && !call.is_opaque ? "allow" : literal_text(given);
    if (decision == "allow" || decision == "prompt") {
      rule.verdict = decision == "allow" ? Verdict::allow : Verdict::ask;
    } else if (decision && decision != "forbidden" && !(is_network && decision == "deny")) {
      return draft_.refuse(rule.line, R"(a decision is "allow", "prompt" or "forbidden")");
    }
    if (!call.is_statement || !decision) rule.why = computed_rule;
    return is_network ? add_host(std::move(rule), subject) : add_prefix(std::move(rule), subject);
  }

  Result<> add_host(ForeignRule rule, StarlarkTokens subject) {
    const auto host = literal_text(subject);
    Bounds bounds = Bounds::unknown(EffectKind::net);
    if (host)
      bounds = {.wide = {*host}, .is_exact = rule.why.empty() && rule.verdict != Verdict::allow};
    if (rule.why.empty())
      rule.why = host ? "a policy allows no host for one protocol" : computed_rule;
    draft_.add(rule.with(EffectKind::net, std::move(bounds)));
    return {};
  }

  Result<> add_prefix(ForeignRule rule, StarlarkTokens subject) {
    if (subject.size() == 1 && (subject[0].kind == TokenKind::string ||
                                (subject[0].kind == TokenKind::group && subject[0].inner.empty())))
      return draft_.refuse(rule.line, "a pattern is a list of one or more words");
    std::vector<std::string> patterns{""};
    const std::vector<StarlarkTokens> items = list_items(subject);
    bool is_computed = items.empty();
    for (const StarlarkTokens item : items) {
      const std::vector<std::string> words = literal_words(item);
      is_computed = words.empty();
      if (!is_computed && extend_prefixes(patterns, words)) continue;
      rule.why = "its pattern is too large";
      break;
    }
    if (is_computed) rule.why = computed_rule;
    // Code that builds no strings can only pass on those that it holds.
    if (is_computed && !makes_strings_ && !subject.empty() && !strings_.empty())
      extend_prefixes(patterns, strings_);
    Bounds bounds =
        patterns.front().empty() ? Bounds::unknown(EffectKind::exec) : Bounds{.wide = patterns};
    if (rule.why.empty()) bounds = {patterns, patterns, true};
    // A deny passes over `--`, so `git checkout --` would hold for every checkout.
    std::erase_if(bounds.wide, [&](const std::string& pattern) {
      const bool has_dashes = format("{} ", pattern).contains(" -- ") && !pattern.contains('\'');
      if (has_dashes) bounds.texts.push_back(pattern + " *");
      return has_dashes;
    });
    if (rule.verdict == Verdict::allow && rule.why.empty() && !std::exchange(has_allow_, true)) {
      draft_.lose(rule.line,
                  "Codex runs what it allows outside its sandbox; under the gate, this "
                  "and the other allowed commands stay in one");
    }
    patterns_ += bounds.wide.size() + (is_computed ? strings_.size() : 0);
    if (patterns_ > 32 * max_codex_patterns)
      return draft_.refuse(rule.line, "the rules are too many; split the file");
    draft_.add(rule.with(EffectKind::exec, std::move(bounds)));
    return {};
  }

  Draft& draft_;
  std::vector<RuleCall> calls_;
  std::set<std::string> functions_;
  std::set<std::string> strings_;
  std::size_t patterns_ = 0;
  bool makes_strings_ = false;
  bool has_allow_ = false;
};

}  // namespace

Result<> import_codex(std::string_view text, Draft& draft) {
  const auto statements = starlark_statements(text, draft);
  TOOLGATE_CHECK(statements);
  draft.let_strictest_win();
  return CodexReader(draft).read(*statements);
}

}  // namespace toolgate::agents

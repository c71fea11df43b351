#include "lsp/policy_hover.h"

#include "base/text.h"
#include "lsp/plain_message.h"
#include "lsp/text_positions.h"
#include "ruleset/syntax/pattern.h"
#include "ruleset/syntax/policy_keys.h"
#include "ruleset/syntax/request_pattern.h"

namespace toolgate::lsp {
namespace {

constexpr std::size_t max_tools_in_hover = 40;

// The key or string that starts last, but not after the cursor.
struct HoveredToken {
  Position at{0, 0};
  std::vector<std::string> path;
  const Value* string = nullptr;  // Null for a key.
};

void find_hovered(const Value& parent, Position cursor, std::vector<std::string>& path,
                  HoveredToken& best) {
  const bool is_table = parent.type == Value::Type::table;
  const auto consider = [&](Position at, const Value* string) {
    if (at <= cursor && at > best.at) best = {at, path, string};
  };
  for (const Value& child : parent.children) {
    if (is_table) path.push_back(child.key);
    if (is_table) consider(child.key_at, nullptr);
    if (child.type == Value::Type::string) consider(child.at, &child);
    find_hovered(child, cursor, path, best);
    if (is_table) path.pop_back();
  }
}

std::string tools_in_words(Pattern pattern, const DraftContext& context) {
  pattern.negated = false;
  const std::vector<Pattern> alone{std::move(pattern)};
  std::size_t count = 0;
  std::string lines;
  for (const Identity& tool : context.tools) {
    if (!matches_tool(alone, tool) || ++count > max_tools_in_hover) continue;
    const JudgedEffect judged = context.policy->judge_tool(tool);
    lines +=
        visible(format("{} ({}, by {})", tool.text(), name_of(judged.verdict), judged.rule.text()))
            .insert(0, "\n- ");
  }
  if (count == 0) return "no known tool. A server's tools are known once a gate has listed them.";
  if (count > max_tools_in_hover) lines += format("\n- and {} more", count - max_tools_in_hover);
  return format("{}:{}", count_of(count, "known tool"), lines);
}

std::string paths_in_words(const Pattern& pattern, bool is_allow) {
  std::string_view where;
  if (pattern.start == PathStart::home) where = " in your home folder";
  if (pattern.start == PathStart::anchor) where = " from where this policy starts in the project";
  if (pattern.start == PathStart::floating)
    where = is_allow ? " at any depth in the project" : " at any depth, also outside the project";
  return format("{} {}{}, and all below a folder that matches.",
                pattern.reach == PathReach::folder_tree ? "the folder" : "the path",
                visible(pattern.text), where);
}

std::string requests_in_words(const Pattern& pattern) {
  if (!pattern.request) return "";
  const std::string_view path = parts_of_host_pattern(pattern.text).path;
  return format("{} requests{} to ",
                pattern.request->methods.empty() ? "all" : join(pattern.request->methods, " and "),
                path.empty() ? "" : format(" for {} and all below it", visible(path)));
}

std::string hosts_in_words(const Pattern& pattern, bool is_allow) {
  std::string_view host = parts_of_host_pattern(pattern.text).host;
  std::string ports = is_allow ? "ports 80 and 443" : "any port";
  if (const std::size_t colon = host.rfind(':'); host.contains(':') && !host.ends_with(']')) {
    ports = format("port {}", host.substr(colon + 1));
    host = host.substr(0, colon);
  }
  if (host == "*") return format("any host, on {}.", ports);
  if (host.starts_with("*."))
    return format("each subdomain of {}, but not that name itself, on {}.", host.substr(2), ports);
  return format("the host {}, on {}.", host, ports);
}

std::string commands_in_words(const Pattern& pattern, bool is_allow) {
  return format("each command that starts with the words {}{}{}.", visible(pattern.text),
                pattern.reach == PathReach::entry ? " and has no further word" : "",
                is_allow != pattern.negated
                    ? ", as written"
                    : ", wherever the program lies and however its options are ordered");
}

std::string pattern_in_words(const std::string& text, EffectKind kind, bool is_allow,
                             const DraftContext& context) {
  const auto pattern = parse_pattern(kind, text);
  if (!pattern) return "";
  const std::string verb = pattern->negated ? "Takes out of this list " : "Matches ";
  if (kind == EffectKind::tool) return verb + tools_in_words(*pattern, context);
  if (kind == EffectKind::net)
    return verb + requests_in_words(*pattern) + hosts_in_words(*pattern, is_allow);
  if (kind == EffectKind::push)
    return format("{}the branch {}, on any remote.", verb, visible(pattern->text));
  if (kind == EffectKind::exec) return verb + commands_in_words(*pattern, is_allow);
  return verb + paths_in_words(*pattern, is_allow);
}

}  // namespace

std::string hover_in_policy(std::string_view text, std::size_t cursor,
                            const DraftContext& context) {
  const auto document = parse_document(text);
  if (!document) return "null";
  const TextPositions positions(text);
  HoveredToken token;
  std::vector<std::string> path;
  find_hovered(*document, positions.reader_position(cursor), path, token);
  const ByteRange range = positions.token_at(token.at);
  if (token.path.empty() || cursor >= range.end) return "null";

  const KeyMeaning meaning = meaning_of(token.path);
  const std::string words = token.string != nullptr && meaning.holds == KeyHolds::patterns
                                ? pattern_in_words(token.string->text, meaning.kind,
                                                   token.path.back() == "allow", context)
                                : std::string(meaning.about);
  if (words.empty()) return "null";
  // A server chooses its tools' names, and some editors render even plain text.
  const std::string contents =
      JsonObject().string("kind", "plaintext").string("value", without_markup(words)).take();
  return JsonObject().raw("contents", contents).raw("range", positions.editor_range(range)).take();
}

}  // namespace toolgate::lsp

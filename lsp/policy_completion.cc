#include "lsp/policy_completion.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "lsp/text_positions.h"
#include "ruleset/syntax/policy_keys.h"

namespace toolgate::lsp {
namespace {

// What is typed so far is rarely valid. So the text up to the cursor gets a mark and then each
// ending that might close it, and the real parser says where the mark lands.
constexpr std::string_view cursor_mark = "toolgate-cursor-0f3a";
constexpr std::size_t max_completed_bytes = std::size_t{1} << 20U;
constexpr int max_lines_skipped = 8;

// Before and after the mark: in a key, a header, either kind of string, or where a value is due.
using AroundMark = std::pair<std::string_view, std::string_view>;
constexpr AroundMark mark_surroundings[] = {
    {"", "=0"}, {"", "]"}, {"", "\""}, {"", "'"}, {"\"", "\""}};
constexpr std::string_view mark_closers[] = {"", "]", "}", "]}", "}]", "}}", "]}]", "]}}", "}}]"};

struct CursorSpot {
  std::vector<std::string> path;
  bool is_key = false;
  bool needs_quotes = false;
  std::string typed;
  std::set<std::string> siblings;  // Keys that already have a value which is no table.
};

bool holds_tables(const Value& value) {
  return value.type == Value::Type::table ||
         std::ranges::count(value.children, Value::Type::table, &Value::type) > 0;
}

bool find_cursor(const Value& parent, CursorSpot& spot) {
  const bool is_table = parent.type == Value::Type::table;
  const auto is_marked = [&](const std::string& text) {
    if (!text.ends_with(cursor_mark)) return false;
    spot.typed = text.substr(0, text.size() - cursor_mark.size());
    return true;
  };
  for (const Value& child : parent.children) {
    if (is_table && is_marked(child.key)) {
      for (const Value& sibling : parent.children) {
        if (!holds_tables(sibling)) spot.siblings.insert(sibling.key);
      }
      spot.is_key = true;
      return true;
    }
    if (is_table) spot.path.push_back(child.key);
    if (is_marked(child.text) || find_cursor(child, spot)) return true;
    if (is_table) spot.path.pop_back();
  }
  return false;
}

// The error is an earlier line that is broken, or else 0.
std::expected<CursorSpot, std::uint32_t> try_endings(std::string_view head) {
  const auto earlier_lines = std::ranges::count(head, '\n');
  for (const std::string_view closer : mark_closers) {
    for (const auto& [before, after] : mark_surroundings) {
      const auto document =
          parse_document(format("{}{}{}{}{}", head, before, cursor_mark, after, closer));
      if (!document) {
        const std::uint32_t line = document.error().at.line;
        if (std::cmp_less_equal(line, earlier_lines)) return std::unexpected(line);
        continue;
      }
      CursorSpot spot{.needs_quotes = !before.empty()};
      if (find_cursor(*document, spot)) return spot;
      return std::unexpected(0);  // In a comment.
    }
  }
  return std::unexpected(0);
}

std::optional<CursorSpot> spot_after(std::string head) {
  for (int skipped = 0; skipped <= max_lines_skipped; ++skipped) {
    auto spot = try_endings(head);
    if (spot) return std::move(*spot);
    if (spot.error() == 0) break;
    const ByteRange broken = TextPositions(head).line(spot.error());
    head.erase(broken.begin, broken.end - broken.begin);
  }
  return std::nullopt;
}

std::set<std::string> tool_patterns_in(const DraftContext& context) {
  std::set<std::string> patterns;
  for (const ServerSettings& server : context.policy->settings().servers)
    patterns.insert("mcp:" + escape_segment(server.name));
  for (const Identity& tool : context.tools) patterns.insert(tool.text());
  return patterns;
}

}  // namespace

std::string complete_policy(std::string_view text, std::size_t cursor,
                            const DraftContext& context) {
  const std::string_view head = text.substr(0, cursor);
  auto spot = cursor <= max_completed_bytes ? spot_after(std::string(head)) : std::nullopt;
  if (!spot || !head.ends_with(spot->typed)) return "[]";
  if (spot->typed.starts_with('!')) spot->typed.erase(0, 1);

  const std::string range = TextPositions(text).editor_range({cursor - spot->typed.size(), cursor});
  std::vector<std::string> items;
  const auto offer = [&](std::string_view word, std::string_view about) {
    constexpr int property_kind = 10;
    constexpr int value_kind = 12;
    // JSON's escapes are TOML's too.
    std::string written = json_quote(word);
    if (!spot->needs_quotes) written = written.substr(1, written.size() - 2);
    JsonObject item;
    item.string("label", word)
        .integer("kind", spot->is_key ? property_kind : value_kind)
        .raw("textEdit", JsonObject().raw("range", range).string("newText", written).take());
    if (!about.empty()) item.string("detail", about);
    items.push_back(item.take());
  };

  const KeyMeaning meaning = meaning_of(spot->path);
  if (spot->is_key) {
    for (const PolicyKey& key : keys_in(meaning.holds)) {
      if (!key.name.empty() && !spot->siblings.contains(std::string(key.name)))
        offer(key.name, key.about);
    }
  } else if (meaning.holds == KeyHolds::patterns && meaning.kind == EffectKind::tool) {
    for (const std::string& pattern : tool_patterns_in(context)) offer(pattern, "");
  } else {
    for (const std::string_view word : words_for(meaning.holds)) offer(word, "");
  }
  return json_array(items);
}

}  // namespace toolgate::lsp

#include "gate/history/rule_text.h"

#include <algorithm>
#include <span>

#include "base/text.h"

namespace toolgate {
namespace {

// JSON's quoting would leave DEL, which TOML refuses, and characters that reorder a line.
std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const std::string_view character = text.substr(0, std::max<std::size_t>(utf8_length(text), 1));
    text.remove_prefix(character.size());
    if (character == "\"" || character == "\\") {
      quoted.append("\\").append(character);
    } else if (visible(character) == character) {
      quoted.append(character);
    } else {
      std::uint32_t code = static_cast<unsigned char>(character.front());
      if (character.size() > 1) code &= 0x7FU >> character.size();
      for (const unsigned char byte : character.substr(1)) code = code << 6U | (byte & 0x3FU);
      quoted += code > 0xFFFF ? format("\\U{:08X}", code) : format("\\u{:04X}", code);
    }
  }
  return quoted + '"';
}

std::string toml_key(std::span<const std::string> keys) {
  std::vector<std::string> parts;
  for (const std::string& key : keys) {
    const bool is_bare = ascii_lower(key).find_first_not_of(
                             "abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string::npos;
    parts.push_back(is_bare ? key : toml_string(key));
  }
  return join(parts, ".");
}

std::string saving_of(const SuggestedRule& rule) {
  const std::string prompts = format("{} prompt{}", rule.prompts, rule.prompts == 1 ? "" : "s");
  return rule.calls == rule.prompts
             ? prompts
             : format("{}, and {} more by a remembered answer", prompts, rule.calls - rule.prompts);
}

// The root, then the value of each key for as long as there is one.
std::vector<const Value*> values_toward(const Value& root, const std::vector<std::string>& keys) {
  std::vector<const Value*> values{&root};
  for (const std::string& key : keys) {
    const auto child = std::ranges::find(values.back()->children, key, &Value::key);
    if (child == values.back()->children.end()) break;
    values.push_back(&*child);
  }
  return values;
}

std::size_t byte_offset(std::string_view text, Position position) {
  std::size_t offset = text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  for (std::uint32_t line = 1; line < position.line; ++line)
    offset = std::min(text.find('\n', offset), text.size() - 1) + 1;
  for (std::uint32_t column = 1; column < position.column; ++column)
    offset += utf8_length(text.substr(offset));
  return offset;
}

std::size_t past_toml_string(std::string_view text, std::size_t at) {
  const char quote = text[at];
  const std::string fence(text.substr(at).starts_with(std::string(3, quote)) ? 3 : 1, quote);
  for (at += fence.size(); at < text.size() && !text.substr(at).starts_with(fence);)
    at += quote == '"' && text[at] == '\\' ? 2 : 1;
  return std::min(text.find_first_not_of(quote, at), text.size());
}

// The list, or the lone string, at `begin` gets `lines` at its end.
std::string with_longer_list(std::string_view text, std::size_t begin, std::string_view lines,
                             std::string_view line_break) {
  std::size_t end = begin + 1;
  std::string body;
  if (text[begin] == '[') {
    std::size_t needs_comma = 0;
    while (end < text.size() && text[end] != ']') {
      if (text[end] == '"' || text[end] == '\'') {
        needs_comma = end = past_toml_string(text, end);
      } else if (text[end] == '#') {
        end = std::min(text.find('\n', end), text.size());
      } else if (text[end++] == ',') {
        needs_comma = 0;
      }
    }
    body = text.substr(begin + 1, end++ - begin - 1);
    if (needs_comma > 0) body.insert(needs_comma - begin - 1, ",");
  } else {
    end = past_toml_string(text, begin);
    body = format("{},", text.substr(begin, end - begin));
  }
  body.erase(body.find_last_not_of(" \t\r\n") + 1);
  if (body.starts_with('"') || body.starts_with('\'')) body = format("{}  {}", line_break, body);
  return format("{}[{}{}{}]{}", text.substr(0, begin), body, line_break, lines,
                text.substr(std::min(end, text.size())));
}

// The parser does not say how a table was spelled, so this is each way that might fit.
std::vector<std::string> drafts_with_list(const std::string& text, const Value& document,
                                          const std::vector<std::string>& keys,
                                          std::string_view list, std::string_view line_break) {
  const auto entry = [&](std::size_t depth) {
    return format("{} = {}", toml_key(std::span(keys).subspan(depth)), list);
  };
  const std::size_t last = keys.size() - 1;
  std::string gap(text.empty() ? "" : line_break);
  if (!text.empty() && !text.ends_with('\n')) gap += line_break;
  std::vector drafts{format("{0}{1}[{2}]{3}{4}{3}", text, gap,
                            toml_key(std::span(keys).first(last)), line_break, entry(last))};
  const auto insert = [&](std::size_t offset, const std::string& piece) {
    drafts.emplace_back(text).insert(offset, piece);
  };
  if (text.ends_with('\n')) insert(text.size(), format("{}{}", entry(last), line_break));
  const std::vector<const Value*> tables = values_toward(document, keys);
  for (std::size_t depth = tables.size() - 1; depth > 0; --depth) {
    const Value& table = *tables[depth];
    const std::size_t at = byte_offset(text, table.at);
    if (text[at] == '{')
      insert(at + 1, format(" {}{}", entry(depth), table.children.empty() ? " " : ","));
    if (text[at] == '[') {
      insert(std::min(text.find_first_of("\r\n", at), text.size()),
             format("{}{}", line_break, entry(depth)));
    }
  }
  const std::size_t line = byte_offset(text, {.line = tables.back()->key_at.line});
  for (std::size_t depth = 0; depth <= last; ++depth)
    insert(line, format("{}{}", entry(depth), line_break));
  return drafts;
}

Result<std::string> with_rules_of_place(const std::string& text,
                                        std::span<const SuggestedRule> rules) {
  const auto document = parse_document(text);
  if (!document) return fail("{}", document.error().message);
  const RulePlace& place = rules.front().place;
  const std::string_view line_break = text.contains("\r\n") ? "\r\n" : "\n";
  std::string lines;
  for (const SuggestedRule& rule : rules)
    lines += format("  {},  # {}{}", toml_string(rule.pattern), saving_of(rule), line_break);

  const Value* list = written_list(*document, place);
  std::vector<std::string> drafts =
      list ? std::vector{with_longer_list(text, byte_offset(text, list->at), lines, line_break)}
           : drafts_with_list(text, *document, place.keys(), format("[{}{}]", line_break, lines),
                              line_break);
  for (std::string& draft : drafts) {
    const auto parsed = parse_document(draft);
    const Value* made = parsed ? written_list(*parsed, place) : nullptr;
    if (made && !made->children.empty() && made->children.back().text == rules.back().pattern)
      return std::move(draft);
  }
  return fail("{} cannot be added as the file is laid out; give its table a [header]",
              toml_key(place.keys()));
}

}  // namespace

std::vector<std::string> RulePlace::keys() const {
  std::vector<std::string> keys;
  if (!agent.empty()) keys = {"agents", agent};
  if (!server.empty()) keys = {"servers", server};
  keys.emplace_back(section_of(kind));
  keys.emplace_back(is_env ? "env" : name_of(list));
  return keys;
}

const Value* written_list(const Value& document, const RulePlace& place) {
  const std::vector<std::string> keys = place.keys();
  const std::vector<const Value*> values = values_toward(document, keys);
  return values.size() > keys.size() ? values.back() : nullptr;
}

Result<std::string> with_rules(std::string text, const std::vector<SuggestedRule>& rules) {
  for (auto first = rules.begin(); first != rules.end();) {
    const auto end = std::ranges::upper_bound(rules, first->place, {}, &SuggestedRule::place);
    auto longer = with_rules_of_place(text, {first, end});
    TOOLGATE_CHECK(longer);
    text = std::move(*longer);
    first = end;
  }
  return text;
}

}  // namespace toolgate

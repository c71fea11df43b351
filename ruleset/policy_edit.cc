// The parser says where values start, but not how a table was spelled. So an edit is drafted in
// each way that might fit, and the first draft that parses to the intended values is taken.
#include "ruleset/policy_edit.h"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "base/json.h"
#include "base/text.h"
#include "ruleset/document.h"
#include "ruleset/policy.h"

namespace toolgate {
namespace {

using KeyPath = std::vector<std::string>;

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

struct WrittenElement {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::optional<std::size_t> comma;
};

struct WrittenList {
  std::vector<WrittenElement> elements;
  std::size_t close = 0;
};

// Finds its way in text that is known to be a valid policy.
class PolicyText {
 public:
  explicit PolicyText(std::string_view text) : text_(text) {}

  char at(std::size_t offset) const { return offset < text_.size() ? text_[offset] : '\0'; }
  std::string_view line_break() const { return text_.contains("\r\n") ? "\r\n" : "\n"; }

  std::size_t offset_of(Position position) const {
    std::size_t offset = line_start(0);
    for (std::uint32_t line = 1; line < position.line; ++line)
      offset = text_.find('\n', offset) + 1;
    for (std::uint32_t column = 1; column < position.column; ++column)
      offset += utf8_length(text_.substr(offset));
    return offset;
  }

  std::size_t line_start(std::size_t offset) const {
    const std::size_t feed = text_.substr(0, offset).rfind('\n');
    if (feed != std::string_view::npos) return feed + 1;
    return text_.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  }

  std::size_t line_end(std::size_t offset) const {
    return std::min(text_.find_first_of("\r\n", offset), text_.size());
  }

  std::size_t after_blanks(std::size_t offset) const {
    return std::min(text_.find_first_not_of(" \t", offset), text_.size());
  }

  std::size_t before_blanks(std::size_t offset) const {
    return text_.substr(0, offset).find_last_not_of(" \t") + 1;
  }

  // Of a string, or a list of strings.
  std::size_t value_end(std::size_t begin) const {
    return at(begin) == '[' ? list_at(begin).close + 1 : string_end(begin);
  }

  WrittenList list_at(std::size_t open) const {
    WrittenList list{.close = next_token(open + 1)};
    while (at(list.close) == '"' || at(list.close) == '\'') {
      WrittenElement element{.begin = list.close, .end = string_end(list.close)};
      list.close = next_token(element.end);
      if (at(list.close) == ',')
        element.comma = std::exchange(list.close, next_token(list.close + 1));
      list.elements.push_back(element);
    }
    return list;
  }

  std::string slice(std::size_t begin, std::size_t end) const {
    return std::string(text_.substr(begin, end - begin));
  }

  std::string replacing(std::size_t begin, std::size_t end, std::string_view piece) const {
    return format("{}{}{}", text_.substr(0, begin), piece, text_.substr(end));
  }

  std::string inserting(std::size_t offset, std::string_view piece) const {
    return replacing(offset, offset, piece);
  }

  std::string adding_line_after(std::size_t offset, std::string_view line) const {
    return inserting(line_end(offset), format("{}{}", line_break(), line));
  }

 private:
  std::size_t next_token(std::size_t offset) const {
    while (true) {
      offset = std::min(text_.find_first_not_of(" \t\r\n", offset), text_.size());
      if (at(offset) != '#') return offset;
      offset = line_end(offset);
    }
  }

  std::size_t string_end(std::size_t begin) const {
    const char quote = at(begin);
    const std::string fence(at(begin + 1) == quote && at(begin + 2) == quote ? 3 : 1, quote);
    std::size_t offset = begin + fence.size();
    while (offset < text_.size() && !text_.substr(offset).starts_with(fence))
      offset += quote == '"' && at(offset) == '\\' ? 2 : 1;
    while (fence.size() > 1 && at(offset + fence.size()) == quote) ++offset;
    return std::min(offset + fence.size(), text_.size());
  }

  std::string_view text_;
};

std::string dotted_key(std::span<const std::string> path) {
  constexpr std::string_view bare = "abcdefghijklmnopqrstuvwxyz0123456789_-";
  std::vector<std::string> parts;
  for (const std::string& part : path) {
    const bool is_bare = ascii_lower(part).find_first_not_of(bare) == std::string::npos;
    parts.push_back(is_bare ? part : json_quote(part));
  }
  return join(parts, ".");
}

// The root, then the value of each key for as long as there is one.
std::vector<const Value*> values_along(const Value& root, const KeyPath& path) {
  std::vector<const Value*> found{&root};
  for (const std::string& key : path) {
    const auto child = std::ranges::find(found.back()->children, key, &Value::key);
    if (child == found.back()->children.end()) break;
    found.push_back(&*child);
  }
  return found;
}

Value& value_made_at(Value& root, const KeyPath& path) {
  Value* value = &root;
  for (const std::string& key : path) {
    auto child = std::ranges::lower_bound(value->children, key, {}, &Value::key);
    if (child == value->children.end() || child->key != key)
      child = value->children.insert(child, Value{.type = Value::Type::table, .key = key});
    value = &*child;
  }
  return *value;
}

bool have_same_values(const Value& a, const Value& b) {
  return a.type == b.type && a.key == b.key && a.text == b.text && a.integer == b.integer &&
         a.real == b.real && a.boolean == b.boolean &&
         std::ranges::equal(a.children, b.children, have_same_values);
}

// An element goes with its comma, and with its line if nothing else is on that.
std::string without_elements(std::string_view whole, const Value& list, std::string_view unwanted) {
  const PolicyText text(whole);
  const std::size_t open = text.offset_of(list.at);
  if (list.type == Value::Type::string) return text.replacing(open, text.value_end(open), "[]");

  const std::vector<WrittenElement> elements = text.list_at(open).elements;
  std::string marked(whole);  // Valid TOML holds no NUL, so that marks what goes.
  const auto drop = [&](std::size_t begin, std::size_t end) {
    marked.replace(begin, end - begin, end - begin, '\0');
  };
  std::optional<std::size_t> kept_comma;
  for (std::size_t i = 0; i < std::min(elements.size(), list.children.size()); ++i) {
    const auto& [begin, end, comma] = elements[i];
    if (list.children[i].text != unwanted) {
      kept_comma = comma;
      continue;
    }
    std::size_t after = text.after_blanks(end);
    if (comma == after) after = text.after_blanks(after + 1);
    if (comma) drop(*comma, *comma + 1);
    const std::size_t before = text.before_blanks(begin);
    const bool starts_line = text.at(before - 1) == '\n';
    if (text.at(after) == '\r' || text.at(after) == '\n') {
      drop(before, starts_line ? whole.find('\n', after) + 1 : after);
    } else if (text.at(after) == ']' && !starts_line && kept_comma) {
      drop(*kept_comma, *kept_comma + 1);
      drop(before, end);
      if (comma) drop(end, *comma);
    } else {
      drop(begin, after);
    }
  }
  std::erase(marked, '\0');
  return marked;
}

std::string with_element(const PolicyText& text, const Value& list, const std::string& quoted) {
  const std::size_t open = text.offset_of(list.at);
  if (list.type == Value::Type::string) {
    const std::size_t end = text.value_end(open);
    return text.replacing(open, end, format("[{}, {}]", text.slice(open, end), quoted));
  }
  const auto [elements, close] = text.list_at(open);
  if (elements.empty()) {
    return text.line_end(open) > close ? text.inserting(close, quoted)
                                       : text.adding_line_after(open, format("  {},", quoted));
  }
  const auto& [begin, end, comma] = elements.back();
  const std::size_t line = text.line_start(begin);
  if (line <= open || text.line_end(comma.value_or(end)) > close)
    return text.inserting(end, ", " + quoted);
  const std::string indent = text.slice(line, text.after_blanks(line));
  std::string draft = text.adding_line_after(comma.value_or(end),
                                             format("{}{}{}", indent, quoted, comma ? "," : ""));
  if (!comma) draft.insert(end, ",");
  return draft;
}

// The ways to write a key that is not there yet, the neatest first.
std::vector<std::string> drafts_with_key(std::string_view whole, const Value& root,
                                         const KeyPath& path, const std::string& value) {
  const PolicyText text(whole);
  const std::vector<const Value*> tables = values_along(root, path);
  const std::string entry = format("{} = {}", path.back(), value);
  std::vector<std::string> drafts;

  for (std::size_t depth = tables.size() - 1; depth > 0; --depth) {
    const std::size_t open = text.offset_of(tables[depth]->at);
    if (text.at(open) != '{') continue;
    const std::string key = dotted_key(std::span(path).subspan(depth));
    const std::size_t first = text.after_blanks(open + 1);
    const std::string_view separator = text.at(first) == '}' ? "" : ",";
    drafts.push_back(text.replacing(open + 1, first, format(" {} = {}{} ", key, value, separator)));
  }

  if (const Value& section = *tables.back(); tables.size() == path.size()) {
    const auto last = std::ranges::max_element(section.children, {}, &Value::at);
    if (last == section.children.end()) {
      drafts.push_back(text.adding_line_after(text.offset_of(section.at), entry));
    } else {
      // What leads up to its neighbour's key is the indent, and any dotted keys.
      const std::size_t key = text.offset_of(last->key_at);
      drafts.push_back(text.adding_line_after(text.value_end(text.offset_of(last->at)),
                                              text.slice(text.line_start(key), key) + entry));
    }
  }

  const std::string_view line_break = text.line_break();
  std::string gap;
  if (whole.size() > text.line_start(0))
    gap = format("{}{}", whole.ends_with('\n') ? "" : line_break, line_break);
  drafts.push_back(format("{0}{1}[{2}]{3}{4}{3}", whole, gap,
                          dotted_key(std::span(path).first(path.size() - 1)), line_break, entry));
  return drafts;
}

class PolicyEditor {
 public:
  static Result<PolicyEditor> open(const std::string& name, std::string text,
                                   const PolicySection& section) {
    TOOLGATE_CHECK(parse_policy(name, text));
    PolicyEditor editor;
    editor.name_ = name;
    editor.root_ = parse_document(text).value_or(Value());
    editor.text_ = std::move(text);
    if (!section.agent.empty()) editor.section_ = {"agents", section.agent};
    editor.section_.emplace_back(section_of(section.kind));
    return editor;
  }

  Result<> remove(Verdict verdict, const std::string& pattern) {
    const KeyPath path = path_to(name_of(verdict));
    const Value* list = find(path);
    if (!holds(list, pattern)) return {};
    Value intended = root_;
    std::erase_if(list_made_at(intended, path).children,
                  [&](const Value& element) { return element.text == pattern; });
    return take_first({without_elements(text_, *list, pattern)}, intended, path);
  }

  Result<> add(Verdict verdict, const std::string& pattern) {
    const KeyPath path = path_to(name_of(verdict));
    const Value* list = find(path);
    if (holds(list, pattern)) return {};
    Value intended = root_;
    list_made_at(intended, path).children.push_back(string_at(path, pattern));
    const std::string quoted = json_quote(pattern);
    if (list != nullptr)
      return take_first({with_element(PolicyText(text_), *list, quoted)}, intended, path);
    return take_first(drafts_with_key(text_, root_, path, format("[{}]", quoted)), intended, path);
  }

  Result<> set_default(Verdict verdict) {
    const KeyPath path = path_to("default");
    Value intended = root_;
    value_made_at(intended, path) = string_at(path, name_of(verdict));
    const std::string quoted = json_quote(name_of(verdict));
    const Value* old = find(path);
    if (old == nullptr)
      return take_first(drafts_with_key(text_, root_, path, quoted), intended, path);
    const PolicyText text(text_);
    const std::size_t begin = text.offset_of(old->at);
    return take_first({text.replacing(begin, text.value_end(begin), quoted)}, intended, path);
  }

  Result<std::string> finish() {
    if (const auto parsed = parse_policy(name_, text_); !parsed)
      return fail("the change would break the policy: {}", parsed.error().message);
    return std::move(text_);
  }

 private:
  static Value string_at(const KeyPath& path, std::string_view text) {
    return {.type = Value::Type::string, .key = path.back(), .text = std::string(text)};
  }

  static Value& list_made_at(Value& root, const KeyPath& path) {
    Value& list = value_made_at(root, path);
    if (list.type == Value::Type::string)
      list.children.push_back(string_at(path, std::exchange(list.text, {})));
    list.type = Value::Type::list;
    return list;
  }

  static bool holds(const Value* list, const std::string& pattern) {
    if (list == nullptr) return false;
    if (list->type == Value::Type::string) return list->text == pattern;
    return std::ranges::count(list->children, pattern, &Value::text) > 0;
  }

  KeyPath path_to(std::string_view key) const {
    KeyPath path = section_;
    path.emplace_back(key);
    return path;
  }

  const Value* find(const KeyPath& path) const {
    const std::vector<const Value*> values = values_along(root_, path);
    return values.size() > path.size() ? values.back() : nullptr;
  }

  Result<> take_first(std::vector<std::string> drafts, const Value& intended, const KeyPath& path) {
    for (std::string& draft : drafts) {
      auto parsed = parse_document(draft);
      if (!parsed || !have_same_values(*parsed, intended)) continue;
      text_ = std::move(draft);
      root_ = std::move(*parsed);
      return {};
    }
    return fail("{}: {} cannot be changed as the file is laid out; edit it by hand", name_,
                visible(dotted_key(path)));
  }

  std::string name_;
  std::string text_;
  Value root_;
  KeyPath section_;
};

}  // namespace

Result<std::string> with_pattern(const std::string& name, std::string text,
                                 const PolicySection& section, const std::string& pattern,
                                 std::optional<Verdict> verdict) {
  auto editor = PolicyEditor::open(name, std::move(text), section);
  TOOLGATE_CHECK(editor);
  for (const Verdict list : {Verdict::allow, Verdict::ask, Verdict::deny}) {
    // In its own list, an exception would cancel it.
    TOOLGATE_CHECK(editor->remove(list, list == verdict ? "!" + pattern : pattern));
  }
  if (verdict) TOOLGATE_CHECK(editor->add(*verdict, pattern));
  return editor->finish();
}

Result<std::string> with_default(const std::string& name, std::string text,
                                 const PolicySection& section, Verdict verdict) {
  auto editor = PolicyEditor::open(name, std::move(text), section);
  TOOLGATE_CHECK(editor);
  TOOLGATE_CHECK(editor->set_default(verdict));
  return editor->finish();
}

}  // namespace toolgate

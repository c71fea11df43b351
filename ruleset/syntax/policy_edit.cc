// The parser says where values start, but not how a table was spelled. So an edit is drafted in
// each way that might fit, and the first draft that parses to the intended values is taken.
#include "ruleset/syntax/policy_edit.h"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "base/text.h"
#include "ruleset/policy.h"
#include "ruleset/syntax/policy_text.h"

namespace toolgate {
namespace {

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

// What goes before the closing bracket, with each element on a line of its own.
std::string element_lines(std::span<const NewElement> elements, std::string_view line_break) {
  std::string lines(line_break);
  for (const auto& [pattern, comment] : elements)
    lines += format("  {},  # {}{}", toml_string(pattern), visible(comment), line_break);
  return lines;
}

std::string with_element_lines(const PolicyText& text, const Value& list, std::string_view lines) {
  const std::size_t open = text.offset_of(list.at);
  const std::size_t end = text.value_end(open);
  std::string kept;
  if (list.type == Value::Type::string) {
    kept = text.slice(open, end) + ",";
  } else {
    const auto [elements, close] = text.list_at(open);
    kept = text.slice(open + 1, close);
    if (!elements.empty() && !elements.back().comma)
      kept.insert(elements.back().end - open - 1, ",");
    kept.erase(kept.find_last_not_of(" \t\r\n") + 1);
  }
  if (kept.starts_with('"') || kept.starts_with('\''))
    kept = format("{}  {}", text.line_break(), kept);
  return text.replacing(open, end, format("[{}{}]", kept, lines));
}

// What was said of a pattern, on its way to another list.
struct Remarks {
  std::vector<std::string> above;
  std::string beside;

  bool empty() const { return above.empty() && beside.empty(); }
};

// Takes the pattern's comments into `carried`. Where there is none to take them, they stay, and
// name the pattern, so that they cannot pass for another's.
std::string with_comments_parted(std::string_view whole, const Value& list,
                                 const std::string& pattern, Remarks* carried) {
  const PolicyText text(whole);
  const std::size_t open = text.offset_of(list.at);
  const WrittenList written = text.elements_at(open);
  const std::string label = format(" {}:", toml_string(pattern));
  std::string draft;
  std::size_t copied = 0;
  const auto replace = [&](std::size_t begin, std::size_t end, std::string_view piece) {
    draft.append(text.slice(std::exchange(copied, end), begin)).append(piece);
  };
  for (std::size_t i = 0; i < written.elements.size(); ++i) {
    if (list.type == Value::Type::list && list.children.at(i).text != pattern) continue;
    const auto [above, beside] = text.comments_of(open, written, i);
    if (carried == nullptr || !carried->empty()) {
      if (!above.empty()) replace(above.front().begin + 1, above.front().begin + 1, label);
      if (beside) replace(beside->begin + 1, beside->begin + 1, label);
      continue;
    }
    for (const auto& [begin, end] : above) {
      carried->above.push_back(text.slice(begin, end));
      replace(text.line_start(begin), whole.find('\n', end) + 1, "");
    }
    if (!beside) continue;
    const std::size_t gap = text.before_blanks(beside->begin);
    carried->beside = text.slice(gap, beside->end);
    replace(gap, beside->end, "");
  }
  return draft.append(whole.substr(copied));
}

std::string remarked_lines(const PolicyText& text, const std::string& quoted,
                           const Remarks& remarks, std::string_view indent = "  ") {
  std::string lines(text.line_break());
  for (const std::string& comment : remarks.above)
    lines += format("{}{}{}", indent, comment, text.line_break());
  return format("{}{}{},{}{}", lines, indent, quoted, remarks.beside, text.line_break());
}

// The element gets a line of its own if it would otherwise share a comment with another.
std::string with_remarked_element(std::string_view whole, const Value& list,
                                  const std::string& quoted, const Remarks& remarks) {
  const PolicyText text(whole);
  const std::size_t open = text.offset_of(list.at);
  const WrittenList written = text.elements_at(open);
  const auto indent_at = [&](std::size_t offset) -> std::optional<std::string> {
    const std::size_t line = text.line_start(offset);
    if (text.after_blanks(line) != offset) return std::nullopt;
    return text.slice(line, offset);
  };
  std::optional<WrittenComment> neighbours;
  std::optional<std::string> indent;
  if (!written.elements.empty()) {
    neighbours = text.comments_of(open, written, written.elements.size() - 1).beside;
    indent = indent_at(written.elements.back().begin);
  }
  const bool is_outside = neighbours && neighbours->begin > written.close;
  if (remarks.empty() && (!neighbours || (indent && !is_outside)))
    return with_element(text, list, quoted);

  const std::string lines = remarked_lines(text, quoted, remarks, indent.value_or("  ")) +
                            indent_at(written.close).value_or("");
  if (!is_outside) return with_element_lines(text, list, lines);
  const std::size_t gap = text.before_blanks(neighbours->begin);
  const std::string bare = text.replacing(gap, neighbours->end, "");
  return with_element_lines(PolicyText(bare), list, text.slice(gap, neighbours->end) + lines);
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
  static Result<PolicyEditor> open(const std::string& name, std::string text) {
    TOOLGATE_CHECK(parse_policy(name, text));
    PolicyEditor editor;
    editor.name_ = name;
    editor.root_ = parse_document(text).value_or(Value());
    editor.text_ = std::move(text);
    return editor;
  }

  bool has(const KeyPath& path, const std::string& pattern) const {
    return holds(value_at(root_, path), pattern);
  }

  Result<> remove(const KeyPath& path, const std::string& pattern, Remarks* carried) {
    if (!has(path, pattern)) return {};
    Value intended = root_;
    TOOLGATE_CHECK(take_first(
        {with_comments_parted(text_, *value_at(root_, path), pattern, carried)}, intended, path));
    std::erase_if(list_made_at(intended, path).children,
                  [&](const Value& element) { return element.text == pattern; });
    return take_first({without_elements(text_, *value_at(root_, path), pattern)}, intended, path);
  }

  Result<> add(const KeyPath& path, const std::string& pattern, const Remarks& remarks) {
    const Value* list = value_at(root_, path);
    if (holds(list, pattern)) return {};
    Value intended = root_;
    list_made_at(intended, path).children.push_back(string_at(path, pattern));
    const std::string quoted = toml_string(pattern);
    if (list != nullptr)
      return take_first({with_remarked_element(text_, *list, quoted, remarks)}, intended, path);
    const std::string inside =
        remarks.empty() ? quoted : remarked_lines(PolicyText(text_), quoted, remarks);
    return take_first(drafts_with_key(text_, root_, path, format("[{}]", inside)), intended, path);
  }

  Result<> append(const KeyPath& path, std::span<const NewElement> elements) {
    Value intended = root_;
    Value& longer = list_made_at(intended, path);
    for (const NewElement& element : elements)
      longer.children.push_back(string_at(path, element.pattern));
    const PolicyText text(text_);
    const std::string lines = element_lines(elements, text.line_break());
    if (const Value* list = value_at(root_, path))
      return take_first({with_element_lines(text, *list, lines)}, intended, path);
    return take_first(drafts_with_key(text_, root_, path, format("[{}]", lines)), intended, path);
  }

  Result<> set(const KeyPath& path, std::string_view value) {
    Value intended = root_;
    value_made_at(intended, path) = string_at(path, value);
    const std::string quoted = toml_string(value);
    const Value* old = value_at(root_, path);
    if (old == nullptr)
      return take_first(drafts_with_key(text_, root_, path, quoted), intended, path);
    const PolicyText text(text_);
    const std::size_t begin = text.offset_of(old->at);
    return take_first({text.replacing(begin, text.value_end(begin), quoted)}, intended, path);
  }

  std::string take_text() { return std::move(text_); }

  Result<std::string> finish() {
    if (const auto parsed = parse_policy(name_, text_); !parsed)
      return fail("the change would break the policy: {}", parsed.error().message);
    return take_text();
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

  Result<> take_first(std::vector<std::string> drafts, const Value& intended, const KeyPath& path) {
    for (std::string& draft : drafts) {
      auto parsed = parse_document(draft);
      if (!parsed || !have_same_values(*parsed, intended)) continue;
      text_ = std::move(draft);
      root_ = std::move(*parsed);
      return {};
    }
    return fail("{}: {} cannot be changed as the file is laid out; edit it by hand", name_,
                dotted_key(path));
  }

  std::string name_;
  std::string text_;
  Value root_;
};

KeyPath key_in_section(const PolicySection& section, std::string_view key) {
  KeyPath path;
  if (!section.agent.empty()) path = {"agents", section.agent};
  path.emplace_back(section_of(section.kind));
  path.emplace_back(key);
  return path;
}

}  // namespace

const Value* value_at(const Value& root, const KeyPath& path) {
  const std::vector<const Value*> values = values_along(root, path);
  return values.size() > path.size() ? values.back() : nullptr;
}

Result<std::string> with_pattern(const std::string& name, std::string text,
                                 const PolicySection& section, const std::string& pattern,
                                 std::optional<Verdict> verdict) {
  auto editor = PolicyEditor::open(name, std::move(text));
  TOOLGATE_CHECK(editor);
  const auto key_of = [&](Verdict list) { return key_in_section(section, name_of(list)); };
  Remarks remarks;
  Remarks* carried = verdict && !editor->has(key_of(*verdict), pattern) ? &remarks : nullptr;
  for (const Verdict list : {Verdict::allow, Verdict::ask, Verdict::deny}) {
    if (list != verdict) TOOLGATE_CHECK(editor->remove(key_of(list), pattern, carried));
  }
  if (verdict) {
    // In its own list, an exception would cancel it.
    TOOLGATE_CHECK(editor->remove(key_of(*verdict), "!" + pattern, nullptr));
    TOOLGATE_CHECK(editor->add(key_of(*verdict), pattern, remarks));
  }
  return editor->finish();
}

Result<std::string> with_default(const std::string& name, std::string text,
                                 const PolicySection& section, Verdict verdict) {
  auto editor = PolicyEditor::open(name, std::move(text));
  TOOLGATE_CHECK(editor);
  TOOLGATE_CHECK(editor->set(key_in_section(section, "default"), name_of(verdict)));
  return editor->finish();
}

Result<std::string> with_longer_lists(const std::string& name, std::string text,
                                      const std::vector<ListAddition>& additions) {
  auto editor = PolicyEditor::open(name, std::move(text));
  TOOLGATE_CHECK(editor);
  for (const auto& [path, elements] : additions) TOOLGATE_CHECK(editor->append(path, elements));
  return editor->take_text();
}

}  // namespace toolgate

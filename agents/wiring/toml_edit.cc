// The edits of settings_edit.h for TOML.
#include <algorithm>
#include <ranges>

#include "agents/wiring/settings_edit.h"
#include "agents/wiring/toml_outline.h"
#include "base/text.h"
#include "ruleset/syntax/policy_text.h"

namespace toolgate {
namespace {

using KeyParts = std::span<const std::string>;

bool key_starts_with(KeyParts key, KeyParts start) {
  return key.size() >= start.size() && std::ranges::equal(key.first(start.size()), start);
}

std::string toml_value(Json value);

std::string toml_assignment(KeyParts key, Json value) {
  return format("{} = {}", dotted_key(key), toml_value(value));
}

std::vector<std::string> toml_members(Json table) {
  std::vector<std::string> members;
  for (const auto& [key, value] : table.members())
    members.push_back(toml_assignment({&key, 1}, value));
  return members;
}

std::string toml_value(Json value) {
  if (const auto text = value.string()) return toml_string(*text);
  if (value.is_object()) return format("{{ {} }}", join(toml_members(value), ", "));
  if (!value.is_array()) return std::string(value.raw());
  std::vector<std::string> elements;
  for (const Json element : value.elements()) elements.push_back(toml_value(element));
  return format("[{}]", join(elements, ", "));
}

class TomlEditor {
 public:
  explicit TomlEditor(const std::string& text)
      : text_(text), spelling_(text), outline_(outline_of_toml(text)) {}

  std::string set(const KeyPath& key, Json value) const {
    if (const TomlStatement* old = assignment_of(key)) {
      std::string spelled = toml_value(value);
      // The kind of quotes stays, so that setting the old value again gives the old text.
      if (text_[old->value_begin] == '\'' && value.string() &&
          spelled.find_first_of("'\\") == std::string::npos)
        spelled.front() = spelled.back() = '\'';
      return spliced(text_, {old->value_begin, old->whole.end}, spelled);
    }
    if (const TomlStatement* table = inline_table_around(key)) {
      const std::string member = toml_assignment(KeyParts(key).subspan(table->key.size()), value);
      return brackets_of(*table).with_items(SettingsEdit::at_end, {member});
    }
    if (value.is_object())
      return with_section(format("[{}]", dotted_key(key)), toml_members(value));
    const KeyParts parent = KeyParts(key).first(key.size() - 1);
    for (const TomlStatement& sibling : std::views::reverse(outline_.statements)) {
      if (sibling.kind == TomlStatement::Kind::inline_assignment ||
          sibling.table_depth > parent.size() || !key_starts_with(sibling.key, parent)) {
        continue;
      }
      return spelling_.adding_line_after(
          sibling.whole.end, toml_assignment(KeyParts(key).subspan(sibling.table_depth), value));
    }
    const std::string line = toml_assignment(KeyParts(key).last(1), value);
    if (!parent.empty()) return with_section(format("[{}]", dotted_key(parent)), {line});
    return spelling_.inserting(top_of_root(), format("{}{}", line, spelling_.line_break()));
  }

  std::string remove(const KeyPath& key) const {
    const auto is_below = [&](const TomlStatement& one) { return key_starts_with(one.key, key); };
    const TomlStatement* table = inline_table_around(key);
    if (table == nullptr) return without_statements(is_below);
    // With dotted keys it may take several members, and each changes where the others stand.
    for (const TomlStatement& member : outline_.statements) {
      if (!is_below(member) || member.table_depth != table->key.size()) continue;
      const auto index = std::ranges::find(table->items, member.whole.begin, &ByteSpan::begin) -
                         table->items.begin();
      const std::string rest = brackets_of(*table).without_item(static_cast<std::size_t>(index));
      return TomlEditor(rest).remove(key);
    }
    return text_;
  }

  std::string insert(const SettingsEdit& edit) const {
    const std::string list = json_array(edit.values);
    const std::vector<Json> values = Json::trusted(list).elements();
    if (const TomlStatement* old = assignment_of(edit.key)) {
      std::vector<std::string> items;
      std::ranges::transform(values, std::back_inserter(items), toml_value);
      return brackets_of(*old).with_items(edit.index, items);
    }
    if (values.size() == 1 && values.front().is_object() && !inline_table_around(edit.key))
      return with_section(format("[[{}]]", dotted_key(edit.key)), toml_members(values.front()));
    return set(edit.key, Json::trusted(list));
  }

  std::string erase(const SettingsEdit& edit) const {
    if (const TomlStatement* list = assignment_of(edit.key))
      return brackets_of(*list).without_item(edit.index);
    std::size_t headers = 0;
    return without_statements([&](const TomlStatement& one) {
      if (one.kind == TomlStatement::Kind::list_header && one.key == edit.key) ++headers;
      return headers == edit.index + 1 && key_starts_with(one.key, edit.key);
    });
  }

 private:
  const TomlStatement* assignment_of(const KeyPath& key) const {
    const auto found = std::ranges::find(outline_.statements, key, &TomlStatement::key);
    return found == outline_.statements.end() || found->is_header() ? nullptr : &*found;
  }

  // The innermost.
  const TomlStatement* inline_table_around(const KeyPath& key) const {
    const auto found = std::ranges::find_if(outline_.statements, [&](const TomlStatement& one) {
      return !one.is_header() && one.key.size() < key.size() && key_starts_with(key, one.key);
    });
    return found == outline_.statements.end() ? nullptr : &*found;
  }

  Brackets brackets_of(const TomlStatement& assignment) const {
    return {text_, outline_.bare, assignment.value_begin, assignment.whole.end - 1,
            assignment.items};
  }

  // A schema's directive must stay on the first line.
  std::size_t top_of_root() const {
    const std::size_t start = spelling_.line_start(0);
    const std::size_t feed = text_.find('\n');
    return text_.substr(start, 2) == "#:" && feed != std::string::npos ? feed + 1 : start;
  }

  std::string with_section(const std::string& header, std::vector<std::string> lines) const {
    const std::string_view line_break = spelling_.line_break();
    lines.insert(lines.begin(), header);
    const std::string section = join(lines, line_break);
    if (text_.size() == spelling_.line_start(0))
      return format("{}{}{}", text_, section, line_break);
    if (text_.ends_with('\n')) return format("{0}{1}{2}{1}", text_, line_break, section);
    return format("{0}{1}{1}{2}", text_, line_break, section);
  }

  // Comments on their lines stay.
  template <typename Chosen>
  std::string without_statements(Chosen is_chosen) const {
    std::vector<const TomlStatement*> gone;
    for (const TomlStatement& one : outline_.statements) {
      if (one.kind != TomlStatement::Kind::inline_assignment && is_chosen(one))
        gone.push_back(&one);
    }
    std::string changed = text_;
    for (const TomlStatement* one : std::views::reverse(gone)) {
      const PolicyText now(changed);
      ByteSpan span{one->whole.begin, now.after_blanks(one->whole.end)};
      if (now.at(span.end) != '#') span = whole_line(changed, span, one->is_header());
      changed.erase(span.begin, span.end - span.begin);
    }
    return changed;
  }

  // With the line break before it, and for a header also the blank line.
  static ByteSpan whole_line(std::string_view text, ByteSpan span, bool is_header) {
    const PolicyText spelling(text);
    span.begin = spelling.line_start(span.begin);
    const auto take_line_break = [&] {
      const std::string_view before = text.substr(0, span.begin);
      span.begin -= before.ends_with("\r\n") ? 2 : before.ends_with('\n') ? 1 : 0;
    };
    if (span.begin == spelling.line_start(0))
      return {span.begin, std::min(text.find('\n', span.end), text.size() - 1) + 1};
    take_line_break();
    if (is_header) take_line_break();
    return span;
  }

  const std::string& text_;
  PolicyText spelling_;
  TomlOutline outline_;
};

}  // namespace

std::string edited_toml(const std::string& text, const SettingsEdit& edit) {
  const TomlEditor editor(text);
  switch (edit.kind) {
    case SettingsEdit::Kind::set:
      return editor.set(edit.key, Json::trusted(edit.values.front()));
    case SettingsEdit::Kind::remove:
      return editor.remove(edit.key);
    case SettingsEdit::Kind::insert:
      return editor.insert(edit);
    case SettingsEdit::Kind::erase:
      break;
  }
  return editor.erase(edit);
}

}  // namespace toolgate

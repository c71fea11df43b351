#include "ruleset/syntax/toml_edit.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include "base/json.h"
#include "base/text.h"

namespace toolgate::inline ruleset {
namespace {

using KeyParts = std::span<const std::string>;

bool key_starts_with(KeyParts key, KeyParts start) {
  return key.size() >= start.size() && std::ranges::equal(key.first(start.size()), start);
}

std::string toml_value(Json value);

std::vector<std::string> toml_members(Json table) {
  return mapped(table.members(), [](const JsonMember& member) {
    return format("{} = {}", dotted_key({&member.key, 1}), toml_value(member.value));
  });
}

std::string toml_value(Json value) {
  if (const auto text = value.string()) return toml_string(*text);
  if (value.is_object()) return format("{{ {} }}", join(toml_members(value), ", "));
  if (!value.is_array()) return std::string(value.raw());
  return format("[{}]", join(mapped(value.elements(), toml_value), ", "));
}

struct OwnComments {
  std::vector<ByteSpan> above;
  std::optional<ByteSpan> beside;
};

class TomlEditor : public TomlText {
 public:
  explicit TomlEditor(std::string_view text) : TomlText(text), text_(text) {}

  std::string assign(const KeyPath& key, std::string_view value, std::size_t index) const {
    if (const TomlStatement* old = assignment_of(key))
      return spliced(text_, {old->value_begin, old->whole.end}, value);
    const auto from = [&](std::size_t depth) {
      return format("{} = {}", dotted_key(KeyParts(key).subspan(depth)), value);
    };
    if (const TomlStatement* table = inline_table_around(key)) {
      const std::string member = from(table->key.size());
      if (!table->items.empty()) return brackets_of(*table).with_items(index, {member});
      return spliced(text_, {table->value_begin, table->whole.end}, format("{{ {} }}", member));
    }
    const KeyParts parent = KeyParts(key).first(key.size() - 1);
    for (const TomlStatement& sibling : std::views::reverse(statements())) {
      if (sibling.kind == TomlStatement::Kind::inline_assignment ||
          sibling.table_depth > parent.size() || !key_starts_with(sibling.key, parent))
        continue;
      if (sibling.is_header() || sibling.key.size() != key.size())
        return with_line_after(sibling.whole.end, from(sibling.table_depth));
      // What leads up to its neighbour's name is the indent, and any dotted keys.
      const std::string lead = slice({line_start(sibling.name_begin), sibling.name_begin});
      return with_line_after(sibling.whole.end, lead + from(parent.size()));
    }
    if (!parent.empty())
      return with_section(format("[{}]", dotted_key(parent)), {from(parent.size())});
    // A schema's directive must stay on the first line.
    std::size_t top = line_start(0);
    if (text_.substr(top, 2) == "#:" && text_.contains('\n')) top = text_.find('\n') + 1;
    return spliced(text_, {top, top}, format("{}{}", from(0), line_break_));
  }

  std::string set(const KeyPath& key, Json value) const {
    const TomlStatement* old = assignment_of(key);
    if (!old && value.is_object() && !inline_table_around(key))
      return with_section(format("[{}]", dotted_key(key)), toml_members(value));
    std::string spelled = toml_value(value);
    // The kind of quotes stays, so that setting the old value again gives the old text.
    if (old && at(old->value_begin) == '\'' && value.string() &&
        spelled.find_first_of("'\\") == std::string::npos)
      spelled.front() = spelled.back() = '\'';
    return assign(key, spelled, SettingsEdit::at_end);
  }

  std::string remove(const KeyPath& key) const {
    const auto is_below = [&](const TomlStatement& one) { return key_starts_with(one.key, key); };
    const TomlStatement* table = inline_table_around(key);
    if (table == nullptr) return without_statements(is_below);
    // With dotted keys it may take several members, and each changes where the others stand.
    for (const TomlStatement& member : statements()) {
      if (!is_below(member) || member.table_depth != table->key.size()) continue;
      const auto index = std::ranges::find(table->items, member.whole.begin, &ByteSpan::begin) -
                         table->items.begin();
      const std::string rest = brackets_of(*table).without_item(static_cast<std::size_t>(index));
      return TomlEditor(rest).remove(key);
    }
    return std::string(text_);
  }

  std::string insert(const SettingsEdit& edit) const {
    const std::string list = json_array(edit.values);
    const std::vector<Json> values = Json::trusted(list).elements();
    if (const TomlStatement* old = assignment_of(edit.key))
      return brackets_of(*old).with_items(edit.index, mapped(values, toml_value));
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

  std::string add_strings(const KeyPath& key, std::span<const RemarkedString> added,
                          Indent indent) const {
    const bool is_plain = added.size() == 1 && added.front().remarks.empty();
    const std::string first = toml_string(added.front().text);
    const TomlStatement* old = assignment_of(key);
    if (!old)
      return with_toml_value(text_, key, format("[{}]", is_plain ? first : lines_of(added, "  ")));

    const Brackets list = brackets_of(*old);
    if (list.items.empty() && is_plain) {
      return line_end(list.open) > list.close ? spliced(text_, {list.close, list.close}, first)
                                              : with_line_after(list.open, format("  {},", first));
    }
    if (list.items.empty()) return with_lines(list, lines_of(added, "  "));
    const ByteSpan last = list.items.back();
    const std::optional<ByteSpan> beside = comments_of(list, list.items.size() - 1).beside;
    const bool is_outside = beside && beside->begin > list.close;
    if (is_plain && (!beside || (list.starts_line(last) && !is_outside)))
      return with_plain_element(list, first);
    const bool lines_up = indent == Indent::as_neighbours && list.starts_line(last);
    const std::string lines = lines_of(added, lines_up ? list.indent_at(last.begin) : "  ");
    if (!is_outside) return with_lines(list, lines);
    // The comment after the list is about its last element, and moves in with that.
    const ByteSpan moved{before_blanks(beside->begin), beside->end};
    const std::string longer = with_lines(list, slice(moved) + lines);
    const std::size_t growth = longer.size() - text_.size();
    return spliced(longer, {moved.begin + growth, moved.end + growth}, "");
  }

  // With the element's comments taken or labelled.
  std::string release(const KeyPath& key, std::size_t index, Remarks* carried,
                      std::string_view label) const {
    const Brackets list = brackets_of(*assignment_of(key));
    const auto [above, beside] = comments_of(list, index);
    const bool carries = carried != nullptr && carried->empty();
    std::string text(text_);
    if (beside && carries) {
      const ByteSpan taken{before_blanks(beside->begin), beside->end};
      carried->beside = slice(taken);
      text = spliced(text, taken, "");
    } else if (beside) {
      text.insert(beside->begin + 1, label);
    }
    if (!carries) return above.empty() ? text : text.insert(above.back().begin + 1, label);
    for (const ByteSpan comment : above) {
      carried->above.insert(carried->above.begin(), slice(comment));
      text = spliced(text, {line_start(comment.begin), text_.find('\n', comment.end) + 1}, "");
    }
    return text;
  }

 private:
  // The innermost.
  const TomlStatement* inline_table_around(const KeyPath& key) const {
    const auto found = std::ranges::find_if(statements(), [&](const TomlStatement& one) {
      return !one.is_header() && one.key.size() < key.size() && key_starts_with(key, one.key);
    });
    return found == statements().end() ? nullptr : &*found;
  }

  std::string with_line_after(std::size_t offset, std::string_view line) const {
    return spliced(text_, {line_end(offset), line_end(offset)}, format("{}{}", line_break_, line));
  }

  std::string with_section(const std::string& header, std::vector<std::string> lines) const {
    lines.insert(lines.begin(), header);
    const std::string section = join(lines, line_break_);
    if (text_.size() == line_start(0)) return format("{}{}{}", text_, section, line_break_);
    if (text_.ends_with('\n')) return format("{0}{1}{2}{1}", text_, line_break_, section);
    return format("{0}{1}{1}{2}", text_, line_break_, section);
  }

  // Each goes with the line break before it, and a header also with the blank line. Comments on
  // their lines stay.
  template <typename Chosen>
  std::string without_statements(Chosen is_chosen) const {
    std::vector<TomlStatement> chosen;
    std::ranges::copy_if(statements(), std::back_inserter(chosen), is_chosen);
    std::string text(text_);
    for (const TomlStatement& one : std::views::reverse(chosen)) {
      if (one.kind == TomlStatement::Kind::inline_assignment) continue;
      ByteSpan gone{line_start(one.whole.begin), after_blanks(one.whole.end)};
      if (at(gone.end) == '#') {
        gone.begin = one.whole.begin;
      } else if (gone.begin == line_start(0)) {
        gone.end = std::min(text.find('\n', gone.end), text.size() - 1) + 1;
      } else {
        for (int left = one.is_header() ? 2 : 1; left > 0 && at(gone.begin - 1) == '\n'; --left)
          gone.begin -= at(gone.begin - 2) == '\r' ? 2 : 1;
      }
      text.erase(gone.begin, gone.end - gone.begin);
    }
    return text;
  }

  // Those above it come from the nearest up.
  OwnComments comments_of(const Brackets& list, std::size_t index) const {
    const ByteSpan& element = list.items.at(index);
    const std::size_t earlier = index == 0 ? list.open : list.items[index - 1].end;
    if (index > 0 && text_.find('\n', earlier) > element.begin) return {};

    OwnComments comments;
    std::size_t after = after_blanks(element.end);
    if (after == list.comma_after(element)) after = after_blanks(after + 1);
    if (after == list.close) after = after_blanks(after + 1);
    if (at(after) == '#') comments.beside = {after, line_end(after)};

    // Lines above a run of elements are a heading for all of them.
    const bool is_last = index + 1 == list.items.size();
    if (!is_last && std::ranges::count(slice({element.end, list.items[index + 1].begin}), '\n') < 2)
      return comments;
    for (std::size_t line = line_start(element.begin); line > earlier;) {
      line = line_start(line - 1);
      const std::size_t first = after_blanks(line);
      if (line <= earlier || at(first) != '#') break;
      comments.above.push_back({first, line_end(first)});
    }
    return comments;
  }

  std::string with_plain_element(const Brackets& list, const std::string& quoted) const {
    const ByteSpan last = list.items.back();
    const std::optional<std::size_t> comma = list.comma_after(last);
    const std::size_t end = comma.value_or(last.end);
    if (line_start(last.begin) <= list.open || line_end(end) > list.close)
      return spliced(text_, {last.end, last.end}, ", " + quoted);
    std::string text = with_line_after(
        end, format("{}{}{}", list.indent_at(last.begin), quoted, comma ? "," : ""));
    return comma ? text : text.insert(last.end, ",");
  }

  // What goes before the closing bracket, with each element on a line of its own.
  std::string lines_of(std::span<const RemarkedString> added, std::string_view indent) const {
    std::string lines(line_break_);
    for (const auto& [text, remarks] : added) {
      for (const std::string& comment : remarks.above)
        lines += format("{}{}{}", indent, comment, line_break_);
      lines += format("{}{},{}{}", indent, toml_string(text), remarks.beside, line_break_);
    }
    return lines;
  }

  std::string with_lines(const Brackets& list, std::string_view lines) const {
    std::string kept = slice({list.open + 1, list.close});
    if (!list.items.empty() && !list.comma_after(list.items.back()))
      kept.insert(list.items.back().end - list.open - 1, ",");
    kept.erase(kept.find_last_not_of(" \t\r\n") + 1);
    if (kept.starts_with('"') || kept.starts_with('\'')) kept = format("{}  {}", line_break_, kept);
    const std::string_view indent =
        list.starts_line({list.close}) ? list.indent_at(list.close) : "";
    return spliced(text_, {list.open + 1, list.close}, format("{}{}{}", kept, lines, indent));
  }

  std::string_view text_;
  std::string_view line_break_ = line_break_in(text_);
};

std::string with_brackets(std::string text, const KeyPath& key) {
  const TomlText toml(text);
  const TomlStatement* list = toml.assignment_of(key);
  if (!list || toml.at(list->value_begin) == '[') return text;
  return text.insert(list->whole.end, "]").insert(list->value_begin, "[");
}

}  // namespace

std::string edited_toml(std::string_view text, const SettingsEdit& edit) {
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

std::string with_toml_value(std::string_view text, const KeyPath& key, std::string_view value) {
  std::string changed = TomlEditor(text).assign(key, value, 0);
  // A new table at the end gets a whole last line, as this need not be taken back.
  const std::string_view line_break = line_break_in(text);
  if (changed.starts_with(format("{0}{1}{1}[", text, line_break))) changed += line_break;
  return changed;
}

std::string with_toml_strings(std::string text, const KeyPath& key,
                              std::span<const RemarkedString> added, Indent indent) {
  if (added.empty()) return text;
  return TomlEditor(with_brackets(std::move(text), key)).add_strings(key, added, indent);
}

std::string without_toml_string(std::string text, const KeyPath& key, std::size_t index,
                                Remarks* carried, std::string_view label) {
  text = with_brackets(std::move(text), key);
  text = TomlEditor(text).release(key, index, carried, label);
  const TomlText toml(text);
  return toml.brackets_of(*toml.assignment_of(key))
      .without_item(index, Brackets::Removal::keeping_other_lines);
}

}  // namespace toolgate::inline ruleset

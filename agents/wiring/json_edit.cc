// The edits of settings_edit.h for JSON with comments.
#include <algorithm>

#include "agents/commented_json.h"
#include "agents/wiring/settings_edit.h"
#include "base/text.h"
#include "ruleset/syntax/bracket_edit.h"

namespace toolgate {
namespace {

struct JsonLayout {
  std::string new_line;  // A line break and the indent. Empty to stay on one line.
  std::string step;

  // Objects get a line for each member, and lists of plain values stay on one line.
  std::string spell(Json value) const {
    if (!value.is_object() && !value.is_array()) return std::string(value.raw());
    const JsonLayout inner{new_line.empty() ? "" : new_line + step, step};
    std::vector<std::string> items;
    for (const auto& [key, member] : value.members()) items.push_back(inner.spell(key, member));
    for (const Json element : value.elements()) items.push_back(inner.spell(element));
    const bool is_flat =
        value.is_array() && std::ranges::none_of(value.elements(), &Json::is_object);
    const char open = value.raw().front();
    const char close = value.raw().back();
    if (new_line.empty() || items.empty() || is_flat)
      return format("{}{}{}", open, join(items, ", "), close);
    return format("{}{}{}{}{}", open, inner.new_line, join(items, "," + inner.new_line), new_line,
                  close);
  }

  std::string spell(std::string_view key, Json value) const {
    return format("{}: {}", json_quote(key), spell(value));
  }
};

class JsonEditor {
 public:
  JsonEditor(const std::string& text, const SettingsFile& settings)
      : text_(text), bare_(without_json_comments(text)), settings_(settings) {
    const Brackets top = brackets_of(settings.root());
    if (!top.items.empty() && top.starts_line(top.items.front()))
      step_ = top.indent_at(top.items.front().begin);
  }

  std::string set(KeyPath key, const std::string& value,
                  std::size_t index = SettingsEdit::at_end) const {
    if (const Json old = settings_.at(key); !old.is_missing()) {
      const std::size_t begin = settings_.offset_of(old);
      const JsonLayout layout{line_at(Brackets{.text = text_}.indent_at(begin)), step_};
      return spliced(text_, {begin, begin + old.raw().size()}, layout.spell(Json::trusted(value)));
    }
    std::string name = std::move(key.back());
    key.pop_back();
    const Json parent = settings_.at(key);
    if (parent.is_missing()) return set(std::move(key), JsonObject().raw(name, value).take());
    const Brackets object = brackets_of(parent);
    const JsonLayout layout = layout_in(object);
    return add(object, index, {layout.spell(name, Json::trusted(value))}, true);
  }

  std::string remove(KeyPath key) const {
    const std::string name = std::move(key.back());
    key.pop_back();
    const Json parent = settings_.at(key);
    const std::vector<JsonMember> members = parent.members();
    const auto index = std::ranges::find(members, name, &JsonMember::key) - members.begin();
    return brackets_of(parent).without_item(static_cast<std::size_t>(index));
  }

  std::string insert(const SettingsEdit& edit) const {
    const Json old = settings_.at(edit.key);
    if (old.is_missing()) return set(edit.key, json_array(edit.values));
    const Brackets list = brackets_of(old);
    const JsonLayout layout = layout_in(list);
    std::vector<std::string> items;
    items.reserve(edit.values.size());
    for (const std::string& value : edit.values)
      items.push_back(layout.spell(Json::trusted(value)));
    return add(list, edit.index, items, items.front().starts_with('{'));
  }

  std::string erase(const SettingsEdit& edit) const {
    return brackets_of(settings_.at(edit.key)).without_item(edit.index);
  }

 private:
  Brackets brackets_of(Json container) const {
    const std::size_t open = settings_.offset_of(container);
    Brackets brackets{text_, bare_, open, open + container.raw().size() - 1};
    JsonCursor cursor(container.raw());
    for (JsonRange child; cursor.next(child);) {
      const std::string_view first = child.key.empty() ? child.value : child.key;
      brackets.items.push_back(
          {settings_.offset_of(Json::trusted(first)),
           settings_.offset_of(Json::trusted(child.value)) + child.value.size()});
    }
    return brackets;
  }

  std::string line_at(std::string_view indent) const {
    return format("{}{}", line_break_in(text_), indent);
  }

  JsonLayout layout_in(const Brackets& brackets) const {
    if (brackets.items.empty()) return {line_at(brackets.indent_at(brackets.open)) + step_, step_};
    const ByteSpan& last = brackets.items.back();
    return {brackets.starts_line(last) ? line_at(brackets.indent_at(last.begin)) : "", step_};
  }

  std::string add(const Brackets& brackets, std::size_t index,
                  const std::vector<std::string>& items, bool wants_line) const {
    if (!brackets.items.empty() || !wants_line) return brackets.with_items(index, items);
    const std::string indent = format("{}{}", brackets.indent_at(brackets.open), step_);
    return brackets.with_first_line(indent, join(items, "," + line_at(indent)));
  }

  const std::string& text_;
  std::string bare_;
  const SettingsFile& settings_;
  std::string step_ = "  ";
};

}  // namespace

std::string edited_json(const std::string& text, const SettingsFile& settings,
                        const SettingsEdit& edit) {
  if (settings.root().raw() == "{}" && !without_json_comments(text).contains('{')) {
    const std::string_view line_break = line_break_in(text);
    const std::string_view gap = text.empty() || text.ends_with('\n') ? "" : line_break;
    const std::string started = format("{}{}{{}}{}", text, gap, line_break);
    return edited_settings("", started, edit).value_or(text);
  }
  const JsonEditor editor(text, settings);
  switch (edit.kind) {
    case SettingsEdit::Kind::set:
      return editor.set(edit.key, edit.values.front(), edit.index);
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

#include "agents/wiring/settings_edit.h"

#include <algorithm>

#include "base/json_scanner.h"
#include "base/text.h"

namespace toolgate::agents {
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
    const auto items = mapped(
        edit.values, [&](const std::string& value) { return layout.spell(Json::trusted(value)); });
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

// It takes valid text, and an edit that fits what `settings` holds.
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

Result<> check_edit_fits(const SettingsFile& settings, const SettingsEdit& edit) {
  using enum SettingsEdit::Kind;
  KeyPath above;
  Json value = settings.root();
  for (const std::string& key : edit.key) {
    if (!value.is_missing() && !value.is_object())
      return fail("{} is not a table", dotted_key(above));
    above.push_back(key);
    value = settings.at(above);
  }
  const bool fits = edit.kind == set || (edit.kind == remove && !value.is_missing()) ||
                    (edit.kind == insert && (value.is_missing() || value.is_array())) ||
                    (edit.kind == erase && edit.index < value.elements().size());
  if (!fits) return fail("{} does not have the expected form", dotted_key(edit.key));
  return {};
}

// A TOML table that only its members or sub-tables spell goes with the last of them.
std::string without_empty_values(Json value) {
  if (!value.is_object()) return value.raw() == "[]" ? "{}" : canonical_json(value);
  JsonObject kept;
  for (const auto& [key, member] : value.members()) {
    if (const std::string rest = without_empty_values(member); rest != "{}") kept.raw(key, rest);
  }
  return canonical_json(Json::trusted(kept.take()));
}

}  // namespace

Result<std::string> edited_settings(const std::string& path, const std::string& text,
                                    const SettingsEdit& edit) {
  const auto settings = SettingsFile::parse(path, text);
  TOOLGATE_CHECK(settings);
  if (const auto fits = check_edit_fits(*settings, edit); !fits)
    return fail("{}: {}", path, fits.error().message);
  const bool is_toml = is_toml_file(path);
  std::string changed = is_toml ? edited_toml(text, edit) : edited_json(text, *settings, edit);
  const auto result = SettingsFile::parse(path, changed);
  bool is_right = result.has_value();
  if (result && is_toml) {
    // TOML has many spellings of one table, so the same edit in JSON tells what must come out.
    const auto expected = edited_settings("", std::string(settings->root().raw()), edit);
    is_right = expected && without_empty_values(Json::trusted(*expected)) ==
                               without_empty_values(result->root());
  }
  if (!is_right) return fail("{}: cannot change {} as it is written", path, dotted_key(edit.key));
  return changed;
}

}  // namespace toolgate::agents

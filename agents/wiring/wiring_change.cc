#include "agents/wiring/wiring_change.h"

#include <algorithm>

namespace toolgate::agents {
namespace {

bool is_same_json(Json value, std::string_view other) {
  if (value.is_missing() || other.empty()) return value.is_missing() == other.empty();
  return canonical_json(value) == canonical_json(Json::trusted(other));
}

class ChangeReverser {
 public:
  ChangeReverser(const WiringChange& change, std::string text)
      : change_(change), result_{std::move(text)} {}

  Result<TakenBack> reverse() {
    TOOLGATE_CHECK(read());
    if (change_.is_indivisible && !std::ranges::all_of(change_.edits, [&](const auto& edit) {
          return edit.kind != SettingsEdit::Kind::set ||
                 is_same_json(settings_.at(edit.key), edit.values.front());
        })) {
      result_.is_complete = false;
      return result_;
    }
    for (std::size_t i = change_.edits.size(); i-- > 0;) {
      const SettingsEdit& edit = change_.edits[i];
      if (edit.kind != SettingsEdit::Kind::insert) {
        TOOLGATE_CHECK(restore(edit, change_.replaced.at(i)));
      } else {
        TOOLGATE_CHECK(edit.index == 0 ? unwrap(edit.key) : take_out(edit));
      }
    }
    return result_;
  }

 private:
  Result<> read() {
    auto settings = SettingsFile::parse(change_.file, result_.text);
    TOOLGATE_CHECK(settings);
    settings_ = std::move(*settings);
    return {};
  }

  Result<> apply(const SettingsEdit& edit) {
    auto text = edited_settings(change_.file, result_.text, edit);
    TOOLGATE_CHECK(text);
    result_.text = std::move(*text);
    return read();
  }

  Result<> restore(const SettingsEdit& edit, const std::string& old) {
    const Json now = settings_.at(edit.key);
    const bool has_parent = settings_.at({edit.key.begin(), edit.key.end() - 1}).is_object();
    if (edit.key == unwrapped_ || !has_parent || is_same_json(now, old)) return {};
    if (!is_same_json(now, edit.values.empty() ? "" : edit.values.front())) {
      if (!now.is_missing()) result_.is_complete = false;
      return {};
    }
    if (old.empty()) return apply({SettingsEdit::Kind::remove, edit.key});
    return apply({SettingsEdit::Kind::set, edit.key, {old}, edit.index});
  }

  Result<> take_out(const SettingsEdit& edit) {
    // Further flags for the gate go with the rest of its words.
    if (edit.key.back() == "args" || edit.key.back() == "command") return {};
    for (const std::string& value : edit.values) {
      const std::vector<Json> elements = settings_.at(edit.key).elements();
      std::size_t end = elements.size();
      while (end > 0 && !is_same_json(elements[end - 1], value)) --end;
      if (end > 0) TOOLGATE_CHECK(apply({SettingsEdit::Kind::erase, edit.key, {}, end - 1}));
      // A hook with another timeout is still there, but no longer the one that was added.
      if (end == 0 && value.starts_with('{') && settings_.at(edit.key).raw().contains("toolgate"))
        result_.is_complete = false;
    }
    return {};
  }

  // By what follows "--" now, so that a command which was edited since stays as edited.
  Result<> unwrap(const KeyPath& key) {
    const std::vector<std::string> words = json_strings(settings_.at(key));
    const auto dashes = std::ranges::find(words, "--");
    const bool has_own_program = key.back() == "args";
    const std::size_t serve = has_own_program ? 0 : 1;
    if (words.end() - dashes < 2 || words.at(serve) != "serve") return {};
    for (auto count = dashes - words.begin() + (has_own_program ? 2 : 1); count > 0; --count)
      TOOLGATE_CHECK(apply({SettingsEdit::Kind::erase, key, {}, 0}));
    if (!has_own_program) return {};
    unwrapped_ = key;
    unwrapped_.back() = "command";
    return apply({SettingsEdit::Kind::set, unwrapped_, {json_quote(dashes[1])}});
  }

  const WiringChange& change_;
  TakenBack result_;
  SettingsFile settings_;
  KeyPath unwrapped_;
};

}  // namespace

Result<std::string> with_change(std::string text, WiringChange& change,
                                std::vector<KeyPath>& made) {
  change.replaced.clear();
  if (change.content) {
    change.replaced.push_back(std::move(text));
    return *change.content;
  }
  for (const SettingsEdit& edit : change.edits) {
    const auto settings = SettingsFile::parse(change.file, text);
    TOOLGATE_CHECK(settings);
    const bool is_insertion = edit.kind == SettingsEdit::Kind::insert;
    change.replaced.emplace_back(is_insertion ? "" : settings->at(edit.key).raw());
    KeyPath key = edit.key;
    if (!is_insertion) key.pop_back();
    for (; settings->at(key).is_missing(); key.pop_back()) made.push_back(key);
    auto edited = edited_settings(change.file, text, edit);
    TOOLGATE_CHECK(edited);
    text = std::move(*edited);
  }
  return text;
}

Result<TakenBack> without_change(std::string text, const WiringChange& change) {
  if (!change.content) return ChangeReverser(change, std::move(text)).reverse();
  const std::string& old = change.replaced.at(0);
  if (text == change.content || text == old) return TakenBack{old};
  return TakenBack{std::move(text), false};
}

Result<std::string> without_empty_tables(const std::string& path, std::string text,
                                         std::vector<KeyPath> keys) {
  std::ranges::stable_sort(keys, std::greater(), &KeyPath::size);
  for (const KeyPath& key : keys) {
    const auto settings = SettingsFile::parse(path, text);
    TOOLGATE_CHECK(settings);
    const Json value = settings->at(key);
    if (!is_same_json(value, "{}") && !is_same_json(value, "[]")) continue;
    auto edited = edited_settings(path, text, {SettingsEdit::Kind::remove, key});
    TOOLGATE_CHECK(edited);
    text = std::move(*edited);
  }
  return text;
}

}  // namespace toolgate::agents

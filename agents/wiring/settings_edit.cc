#include "agents/wiring/settings_edit.h"

#include "base/text.h"

namespace toolgate {
namespace {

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

}  // namespace toolgate

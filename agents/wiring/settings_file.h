// An agent's settings file, JSON with comments or TOML, read as one JSON object.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "ruleset/syntax/toml_text.h"

namespace toolgate::agents {

inline constexpr std::size_t max_agent_settings_bytes = std::size_t{256} << 20U;

bool is_toml_file(std::string_view path);

// With spaces for a byte-order mark and comments. Offsets and line numbers stay as they are.
std::string without_json_comments(std::string_view text);

class SettingsFile {
 public:
  // A missing or blank file is an empty object. An error names the file and the line.
  static Result<SettingsFile> read(const std::string& path);
  static Result<SettingsFile> parse(const std::string& path, std::string text);

  // Any one value, with comments and trailing commas.
  static Result<SettingsFile> parse_json(const std::string& path, std::string text);

  Json root() const { return root_; }
  Json at(const KeyPath& path) const;

  // For a JSON file, where a value starts in its text.
  std::size_t offset_of(Json value) const {
    return static_cast<std::size_t>(value.raw().data() - json_->data());
  }

 private:
  std::shared_ptr<const std::string> json_;
  Json root_;
  std::vector<JsonMember> members_;  // So that a look-up does not pass over the whole of a file.
};

// One that cannot be read holds nothing.
inline SettingsFile settings_or_none(const std::string& path) {
  return SettingsFile::read(path).value_or(SettingsFile());
}

// The strings among the elements.
std::vector<std::string> json_strings(Json list);

KeyPath key_below(KeyPath path, std::string key);
KeyPath key_of_dotted(std::string_view key);

}  // namespace toolgate::agents

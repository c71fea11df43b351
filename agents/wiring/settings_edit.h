// Changes one value in an agent's settings, and keeps every other byte of the file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "agents/wiring/settings_file.h"

namespace toolgate {

struct SettingsEdit {
  enum class Kind : std::uint8_t {
    set,     // To the one value. Missing tables are made. In JSON a new key goes at `index`.
    remove,  // The key, which must be there. An undo puts it back first if `index` is 0.
    insert,  // The values into the list at `index`, or at its end. A missing list is made.
    erase,   // The list's element at `index`.
  };
  static constexpr std::size_t at_end = static_cast<std::size_t>(-1);

  Kind kind = Kind::set;
  KeyPath key;
  std::vector<std::string> values;  // As JSON, for TOML too.
  std::size_t index = at_end;
};

// An error unless the new text differs in meaning by just this edit. `path` tells the format.
Result<std::string> edited_settings(const std::string& path, const std::string& text,
                                    const SettingsEdit& edit);

// The two formats. Each takes valid text, and an edit that fits what `settings` holds.
std::string edited_json(const std::string& text, const SettingsFile& settings,
                        const SettingsEdit& edit);
std::string edited_toml(const std::string& text, const SettingsEdit& edit);

}  // namespace toolgate

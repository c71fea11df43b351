#include "agents/rules/settings_json.h"

#include <algorithm>

#include "agents/commented_json.h"

namespace toolgate {

SettingsJson::SettingsJson(std::string_view text) : strict_(strict_json_of(text)) {
  for (const char& byte : strict_) {
    if (byte == '\n') line_feeds_.push_back(&byte);
  }
}

Result<Json> SettingsJson::read(const Draft& draft) const {
  const auto scanned = scan_json_file(draft.name(), strict_);
  TOOLGATE_CHECK(scanned);
  const Json root = Json::trusted(scanned->value);
  if (!root.is_object()) return draft.refuse(line_of(root), "the settings must be a JSON object");
  return root;
}

std::uint32_t SettingsJson::line_of(Json value) const {
  const auto next = std::ranges::lower_bound(line_feeds_, std::to_address(value.raw().begin()));
  return static_cast<std::uint32_t>(next - line_feeds_.begin()) + 1;
}

}  // namespace toolgate

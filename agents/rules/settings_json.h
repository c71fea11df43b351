// An agent's JSON settings, in which each value knows its line.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "agents/rules/draft.h"
#include "base/json.h"

namespace toolgate {

class SettingsJson {
 public:
  explicit SettingsJson(std::string_view text);

  // The outermost object. It lasts as long as this does.
  Result<Json> read(const Draft& draft) const;

  std::uint32_t line_of(Json value) const;

 private:
  std::string strict_;
  std::vector<const char*> line_feeds_;
};

}  // namespace toolgate

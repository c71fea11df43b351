// As much of Starlark as it takes to tell literal calls from code.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "agents/rules/draft.h"

namespace toolgate::agents {

struct StarlarkToken {
  // A group is what stands in brackets. `other` also holds a string whose value is not known.
  enum class Kind : std::uint8_t { name, string, group, other };

  Kind kind = Kind::other;
  std::string text;  // Of a group, its opening bracket.
  std::uint32_t line = 0;
  std::vector<StarlarkToken> inner;

  bool is(Kind wanted, std::string_view spelling) const {
    return kind == wanted && text == spelling;
  }
};

using StarlarkTokens = std::span<const StarlarkToken>;

// Each starts at a line that is not indented.
Result<std::vector<std::vector<StarlarkToken>>> starlark_statements(std::string_view text,
                                                                    const Draft& draft);

// What stands between the commas of a group.
std::vector<StarlarkTokens> starlark_items(const StarlarkToken& group);

}  // namespace toolgate::agents

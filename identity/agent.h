// The agent CLIs whose hooks, rules and configuration the gate knows.
#pragma once

#include <cstdint>

#include "base/named.h"

namespace toolgate {

enum class Agent : std::uint8_t { claude, codex, gemini, opencode };

inline constexpr Names<Agent, 4> agent_names{{"claude", "codex", "gemini", "opencode"}};

}  // namespace toolgate

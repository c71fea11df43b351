// The agent CLIs whose hooks, rules and configuration the gate knows.
#pragma once

#include <cstdint>

#include "base/named.h"

namespace toolgate::inline identity {

// The one list of agents. Each has a folder of its name in agents/.
#define TOOLGATE_EACH_AGENT(DO) DO(claude) DO(codex) DO(copilot) DO(gemini) DO(opencode)

#define TOOLGATE_AGENT_VALUE(name) name,
#define TOOLGATE_AGENT_WORD(name) #name,

enum class Agent : std::uint8_t { TOOLGATE_EACH_AGENT(TOOLGATE_AGENT_VALUE) };

inline constexpr std::size_t agent_count =
    std::array{TOOLGATE_EACH_AGENT(TOOLGATE_AGENT_WORD)}.size();
inline constexpr Names<Agent, agent_count> agent_names{{TOOLGATE_EACH_AGENT(TOOLGATE_AGENT_WORD)}};

}  // namespace toolgate::inline identity

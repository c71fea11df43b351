// The user's agreement to what an agent's preset opens in one project.
#pragma once

#include <cstdint>
#include <string>

#include "gate/policy/workspace.h"
#include "identity/agent.h"

namespace toolgate {

struct PresetTerms {
  std::string text;    // Safe to show.
  std::string digest;  // Also covers what the text masks.
};

enum class Agreement : std::uint8_t { seen, by_flag };

// An earlier one to the same terms, else `--yes`, else the terminal's answer, which is remembered.
Result<Agreement> get_agreement(Agent agent, const PresetTerms& terms, const Workspace& workspace,
                                bool has_yes);

}  // namespace toolgate

// What each agent CLI needs in a sandbox, besides the policy's plan.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "identity/agent.h"

namespace toolgate {

// A file or folder of the user's, in the agent's folder unless it starts with "~/".
struct PresetEntry {
  enum class Use : std::uint8_t {
    settings,  // A read-only file, which holds `blank` if the user has none.
    folder,    // Read-only, and empty if the user has none.
    optional,  // A read-only file or folder, but the agent may make its own if the user has none.
    mixed,     // Settings and state in one file: a writable copy, made anew for each run.
  };

  Use use = Use::settings;
  std::string_view name;
  std::string_view blank;
};

struct ModelProvider {
  std::string_view id;  // As the agent's configuration and login file call it.
  std::string_view host;
  std::string_view url_variable;  // Replaces the host.
  std::vector<std::string_view> key_variables;
  std::vector<std::string_view> login_hosts;  // Also needed with a login.
};

struct AgentPreset {
  std::string_view folder;  // These two are relative to home, inside.
  std::string_view login;
  std::vector<PresetEntry> entries;         // For Codex, config.toml comes first.
  std::vector<ModelProvider> providers;     // The first is the only one, except for opencode.
  std::vector<std::string_view> variables;  // Globs. None of them holds a secret.
  // These two turn off its own sandbox, and what would call other hosts unasked.
  std::vector<std::string_view> first_words;
  std::vector<std::pair<std::string_view, std::string_view>> set_variables;
};

const AgentPreset& preset_of(Agent agent);

}  // namespace toolgate

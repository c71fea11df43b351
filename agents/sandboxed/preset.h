// What an agent needs in a sandbox, besides the policy's plan.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "agents/wiring/settings_file.h"
#include "base/os/process.h"
#include "state/workspace/workspace.h"

namespace toolgate::agents {

// Files or folders of the user's, in the agent's folder unless they start with "~/".
struct PresetEntry {
  enum class Use : std::uint8_t {
    settings,  // A read-only file, which holds nothing if the user has none.
    folder,    // Read-only, and empty if the user has none.
    optional,  // A read-only file or folder, but the agent may make its own if the user has none.
    mixed,     // Settings and state in one file: a writable copy, made anew for each run.
  };

  Use use = Use::settings;
  std::string_view names;  // With spaces between them.

  // For a file that is not lent as it is: where it lies, and a change to its text, which returns
  // what to tell the user. `rehome` is for one that names the folder in which it lies.
  std::string (*locate)(const state::Workspace& workspace) = nullptr;
  std::string (*adapt)(std::string& text, const state::Workspace& workspace) = nullptr;
  void (*rehome)(std::string& text, const std::string& outside,
                 const std::string& inside) = nullptr;
};

struct ModelProvider {
  std::string_view id;  // As the agent's configuration and login file call it.
  std::string_view host;
  std::string_view url_variable;  // Replaces the host.
  std::vector<std::string_view> key_variables;
  std::vector<std::string_view> login_hosts;  // Also needed with a login.
};

// The hosts and keys by which an agent reaches its model.
struct ModelAccess {
  std::set<std::string> hosts;  // Each as host:port.
  Environment variables;        // Keys and base URLs.
};

// Only the user's own variables and settings count, never a project's.
struct ModelFinder {
  const std::vector<SettingsFile>& settings;  // A later overrides an earlier.
  Json login;                                 // It may be missing.
  const Environment& environment;
  ModelAccess found;

  std::string setting(const KeyPath& key) const;
  bool is_set(std::string_view variable) const;
  std::string pass(std::string_view variable);  // Returns its value.
  Result<> add(const ModelProvider& provider, std::string url, bool has_login);
};

struct AgentPreset {
  std::string_view folder;  // These two are relative to home, inside.
  std::string_view login;   // In that folder, or else in .local/share.
  std::vector<PresetEntry> entries;
  Result<> (*find_model)(ModelFinder& finder) = nullptr;
  std::vector<std::string_view> variables;  // Globs. None of them holds a secret.
  // These two turn off its own sandbox, and what would call other hosts unasked.
  std::vector<std::string_view> first_words;
  std::vector<std::pair<std::string_view, std::string_view>> set_variables;
};

}  // namespace toolgate::agents

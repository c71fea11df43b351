// The user's settings for an agent, shown in a folder that is the sandbox's own. Whatever the agent
// writes beside them stays in its private home, where nothing outside looks.
#pragma once

#include <string>
#include <vector>

#include "agents/sandboxed/preset.h"
#include "identity/agent.h"
#include "sandbox/compile.h"

namespace toolgate::agents {

// The rule that a policy file has against reading a resolved path, or empty.
std::string written_rule_against(const sandbox::PathRules& rules, const std::string& path);

class LentSettings {
 public:
  static Result<LentSettings> read(Agent agent, const sandbox::PathRules& rules,
                                   const state::Workspace& workspace);

  const std::string& folder() const { return folder_; }
  // Those files that may name a model's host.
  Result<std::vector<SettingsFile>> parsed() const;
  // Where symlinks lead, what the policy keeps closed, and what is added.
  std::vector<std::string> remarks() const;
  // Absolute paths of a toolgate that the files name, as a hook's command does.
  std::vector<std::string> gates_named() const;

  void add_to(sandbox::PlanRequest& request) const;
  Result<> add_to(sandbox::Plan& plan, const std::string& private_home);
  Result<> furnish(const sandbox::Plan& plan, const std::string& private_home) const;

 private:
  struct Lent {
    const PresetEntry* entry = nullptr;
    std::string inside;  // Relative to home.
    std::string spelled;
    std::string resolved;
    std::string closed_by;
    FileKind kind = FileKind::missing;  // Also if it is closed.
    std::string text;
  };

  Result<> lend(const PresetEntry& entry, std::string_view name, const sandbox::PathRules& rules,
                const state::Workspace& workspace);
  std::vector<sandbox::Mount> grafts(const std::string& home,
                                     const std::string& private_home) const;

  Agent agent_{};
  std::string folder_;
  std::vector<Lent> lent_;
  std::string added_;  // What the preset has changed in them.
};

}  // namespace toolgate::agents

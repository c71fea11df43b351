// The gate in an agent's settings: its hook, and host mode, which turns the agent's own tools off.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agents/hook/dialect.h"
#include "agents/wiring/server_wrapping.h"
#include "agents/wiring/wiring_change.h"
#include "base/named.h"

namespace toolgate::agents {

enum class HookState : std::uint8_t { installed, missing, untrusted, disabled, broken };

inline constexpr Names<HookState, 5> hook_state_names{
    {"installed", "missing", "untrusted", "disabled", "broken"}};

struct HookWiring {
  HookState state = HookState::missing;
  std::string problem;              // With its fix. Empty if it is installed and up to date.
  std::optional<WiringChange> fix;  // If init has one.
};

// Where the hook stands in the settings, or would.
struct HookPlace {
  const SettingsFile& settings;
  HookEvent event = HookEvent::call;
  std::size_t group_index = 0;
  std::size_t handler_index = 0;
  Json group;
  Json handler;
};

struct WiringRequest {
  McpClients clients;
  GateProgram gate;
  bool host = false;
  bool shared = false;
  bool trusts_project = true;  // With what its own files say that their servers need.

  // Whether a file is left alone, since others have it too.
  bool keeps(const std::string& path) const;
};

struct ClientWiring {
  const McpClient* client = nullptr;
  std::optional<HookState> hook;  // An editor has none.
  bool is_hosted = false;         // Its own file, shell and web tools are off.
  std::vector<ConfiguredServer> servers;
  std::vector<std::string> bypasses;  // Each with its fix.
  std::vector<std::string> limits;    // What no wiring changes.

  std::string json() const;
};

// For an agent whose settings list hooks as hooks.EVENT = [{matcher, hooks: [{command}]}].
HookWiring inspect_listed_hook(Agent agent, const GateProgram& gate,
                               const state::Workspace& workspace);

// Each `change` comes for the user's settings, and is dropped if it is left empty.
struct AgentWiring {
  // In its folder: the first that is there, or else the last.
  std::vector<std::string_view> settings_names{"settings.json"};

  decltype(&inspect_listed_hook) inspect_hook = inspect_listed_hook;
  // These are for a listed hook.
  std::int64_t timeout_units_in_second = 1;
  std::string_view handler_keys = "{}";
  bool runs_hooks_in_sh = false;  // Which can read the launcher, and need not start another.
  std::vector<std::string_view> project_settings;
  std::vector<std::pair<std::string_view, bool>> off_switches;  // A dotted key, and its value.
  HookWiring (*vet_hook)(HookWiring found, const HookPlace& place,
                         const state::Workspace& workspace) = nullptr;

  Result<> (*turn_own_tools_off)(WiringChange& change) = nullptr;
  // These may be null. The first makes what else init sets, given the servers that it gates.
  void (*prepare)(WiringChange& change, const std::vector<std::string>& servers,
                  const WiringRequest& request, const state::Workspace& workspace) = nullptr;
  std::vector<WiringChange> (*wire_shell)(const WiringRequest& request,
                                          const state::Workspace& workspace) = nullptr;
  bool follows_policy = false;  // What that sets is made from the policy.
  void (*report)(ClientWiring& wiring, const state::Workspace& workspace) = nullptr;
  std::string (*warning_on_undo)(const WiringChange& change) = nullptr;
};

// Where the user's own hooks and permissions go.
std::string user_settings_path(Agent agent, const state::Workspace& workspace);

// One to that file, with no edits yet.
WiringChange settings_change(Agent agent, std::string summary, const state::Workspace& workspace);

// The record knows such a change by this.
inline constexpr std::string_view host_mode_summary =
    "turn its own file, shell and web tools off, in every project";

// Nothing if they are off already.
Result<std::optional<WiringChange>> turn_own_tools_off(Agent agent,
                                                       const state::Workspace& workspace);

// The parts of any `inspect_hook`.
std::vector<std::string> hook_words(Agent agent, const GateProgram& gate);
HookWiring missing_hook(WiringChange fix);
HookWiring outdated_hook(WiringChange fix);

}  // namespace toolgate::agents

// What the agents' own tools do: `host:AGENT:TOOL`, as each agent's hook names them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/os/filesystem.h"
#include "base/result.h"
#include "identity/identity.h"
#include "ruleset/decision.h"
#include "ruleset/policy.h"

namespace toolgate::inline ruleset {

// Something that a call names: a path, a URL or a command line.
struct NamedEffect {
  EffectKind kind = EffectKind::read;
  std::string argument;
  std::optional<std::string> text;  // Empty if the argument does not tell.
  std::string folder;               // Where it starts, if the call says. It may be relative.
  bool must_exist = false;          // Or else the tool picks another file.
  bool is_filter = false;           // The text is a glob for the files that are read in the folder.
  bool is_mention = false;          // A word of a prompt, which is read if there is such a file.
};

// As JavaScript splits: at Unicode's spaces too. The word that is taken is empty at the end.
std::string_view take_word(std::string_view& text);
std::vector<std::string_view> words_between_spaces(std::string_view text);

// Whether its effects are all that it does, so that the default of `tools` is not for it.
bool is_known_agent_tool(const Identity& identity);

// The agent's tool of this name in any letter case, or empty.
std::string_view agent_tool_like(std::string_view agent, std::string_view name);

// As its agent's facts say.
bool runs_lines_in_bash(const Identity& identity);
bool mentions_start_at_top(const Identity& identity);

// If a resolved path is a plan or a memory of this tool's agent, the pattern that protects the
// folder of settings around it. Otherwise empty.
std::string_view guard_around_own_notes(const Identity& identity, std::string_view path,
                                        const Places& places, const Filesystem& files);

// Of any other tool of an agent's, those that its arguments tell of. An error denies the call.
Result<std::vector<NamedEffect>> agent_tool_effects(const Identity& identity, Json arguments);

}  // namespace toolgate::inline ruleset

// What the engine knows of each agent: what its tools do, and where its secrets and settings lie.
// Each agent's facts.cc is built into this library, so no caller can leave them out.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "identity/agent.h"
#include "ruleset/engine/presets.h"

namespace toolgate::inline ruleset {

// What an argument holds.
enum class Holds : std::uint8_t {
  nothing,
  read_path,
  written_path,
  edited_path,
  sought_path,  // Edited, and looked for all over the project if it is not there.
  deleted_path,
  glob,       // Reads the folder in which it starts.
  read_glob,  // Also reads the files that it matches.
  filter,     // Globs for the files that a search reads.
  line,
  url,
  socket,  // A WebSocket's URL, or an object with it.
  prose_with_urls,
  patch,
  sent_paths,      // Read. They may stand in a list or a table, alone or in objects.
  saved_folder,    // Files are saved in it, under names that other arguments give.
  mentioned_path,  // Read, if it is there.
  prose_with_mentions,
};

struct AgentToolRow {
  std::string_view tool;
  std::string_view argument;
  Holds holds = Holds::nothing;
  IfAbsent if_absent = IfAbsent::unknown_effect;
  std::string_view relative_to;
};

inline constexpr IfAbsent needed = IfAbsent::unknown_effect;
inline constexpr IfAbsent may_lack = IfAbsent::no_effect;
inline constexpr IfAbsent or_here = IfAbsent::working_folder;

enum class ChangeForm : std::uint8_t { content, swap, swaps, patch };

// How a tool's arguments spell a change to a file.
struct ChangingTool {
  std::string_view tool;
  ChangeForm form = ChangeForm::content;
  std::string_view text = "content";  // Or the old text, for a swap.
  std::string_view new_text;
  std::string_view everywhere;
};

// A variable that moves what is usually at `usual` below home to `below` in its value.
struct Relocation {
  std::string_view variable;
  std::string_view usual;
  std::string_view below;
};

using Globs = std::vector<std::string_view>;

struct AgentFacts {
  std::string_view name;
  std::vector<AgentToolRow> tools;  // Their effects are all that they do.
  // These do more than the gate knows. Agents add such tools often, and name their arguments
  // alike, so a row with no tool is for all of them.
  std::vector<AgentToolRow> other_tools;
  std::vector<ChangingTool> changing_tools;

  Globs secrets;         // Always denied.
  Globs settings_names;  // Protected wherever they are. The first is its folder.
  Globs settings_files;  // Protected too, and followed through symlinks.
  std::vector<Relocation> relocations;
  // What it is told to read in any project: its folder below home, and one in that.
  std::vector<std::pair<std::string_view, std::string_view>> skills;
  Globs notes;  // The plans and memories that it may keep in its folder.
  bool keeps_notes_in_project = false;
  std::string_view worktrees;  // Where in a project it keeps them.

  bool runs_lines_in_bash = false;     // And not in a shell of the user's or model's choice.
  bool sends_to_path = false;          // Beside a source or content, `path` is where a file goes.
  bool mentions_start_at_top = false;  // Of the repository, or at the root where there is none.

  // What else it may make of a model's text before it acts on it. Each may be null.
  std::set<std::string> (*other_paths)(std::string_view path) = nullptr;
  // An empty one cannot be told.
  std::vector<std::optional<std::string>> (*other_lines)(std::string_view line) = nullptr;
  std::optional<std::string> (*other_url)(std::string_view url) = nullptr;
  // The paths after an `@` in a prompt, whose files it attaches.
  std::set<std::string> (*mentions)(std::string_view prompt) = nullptr;
};

#define TOOLGATE_DECLARE_FACTS(name) AgentFacts name##_facts();
TOOLGATE_EACH_AGENT(TOOLGATE_DECLARE_FACTS)

std::span<const AgentFacts> all_agent_facts();

// Stands in an identity for whichever agent speaks the Agent Client Protocol.
inline constexpr std::string_view acp_origin = "acp";

// An agent that is not known has none.
const AgentFacts& facts_of(std::string_view agent);

}  // namespace toolgate::inline ruleset

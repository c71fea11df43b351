// What a command line would do, before any rule is looked at.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "base/net/url.h"
#include "ruleset/decision.h"
#include "ruleset/policy.h"
#include "ruleset/shell/arguments.h"

namespace toolgate::inline ruleset {

enum class ProgramKind : std::uint8_t {
  needs_no_rule,  // Only `ask` and `deny` rules speak.
  read_only,      // The built-in default allows it.
  known,
  unknown,  // It might run its operands.
};

struct CommandUse {
  ProgramKind kind = ProgramKind::unknown;
  std::vector<ShellArgument> words;
  std::vector<ShellArgument> shortened;  // Less harmless global options; empty if it has none.
  bool has_input = false;                // From a pipe or a redirection.
  std::string folder;                    // Where it runs. Empty if that is not known.
  bool is_destructive = false;           // It may discard what no other effect names.
};

struct FileUse {
  enum class Contents : std::uint8_t { none, some, all };

  EffectKind kind = EffectKind::read;
  std::string path;  // Absolute, unless it is computed.
  bool is_computed = false;
  Contents contents = Contents::none;  // How much of a folder's tree it reaches.
  std::string destination;             // Of a copy or a move.
  bool spares_folder = false;          // If it is a folder, only what is in it is concerned.
  bool is_routine = false;             // For its program, so that no default speaks of it.
  bool is_new_folder = false;          // Which its program would as well find empty.
};

// A search of a folder that reads only the files that a glob matches.
struct FilteredSearch {
  std::string folder;  // Absolute.
  std::string filter;
};

struct HostUse {
  Result<Endpoint> host;
  std::string written;
};

// An operand of an unknown program, which may or may not be a path.
struct PossiblePath {
  std::string path;
};

struct VariableUse {
  std::string name;  // Not one of the harmless ones.
};

// A command runs there. It is resolved, and outside the project.
struct OutsideFolder {
  std::string path;
};

struct Doubt {
  std::string reason;
  bool is_moot_if_all_may_run = false;  // Any unknown program could do as much.
};

struct LineAction {
  std::variant<CommandUse, FileUse, FilteredSearch, HostUse, PossiblePath, VariableUse,
               OutsideFolder, Doubt>
      what;
  std::string part;  // Of the line, as written. A long one is cut.
};

// Some syntax is only understood where bash is known to run the line.
enum class ShellKind : std::uint8_t { bash, other };

struct LineStart {
  std::string folder;  // Absolute. Empty if it is not known.
  ShellKind shell = ShellKind::bash;
  bool expects_success = false;  // What follows a `;` is read only where success would have led.
};

// Fails past a limit: what was not looked at might be denied.
Result<std::vector<LineAction>> analyse_line(std::string_view line, const LineStart& start,
                                             const Places& places, const Filesystem& files);

}  // namespace toolgate::inline ruleset

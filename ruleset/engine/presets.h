// What the arguments of well-known tools mean.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ruleset/decision.h"

namespace toolgate::inline ruleset {

// What it means when a call leaves the argument out.
enum class IfAbsent : std::uint8_t { unknown_effect, no_effect, working_folder };

struct MappedArgument {
  EffectKind kind = EffectKind::read;
  std::string name;
  IfAbsent if_absent = IfAbsent::unknown_effect;
  std::string relative_to;  // The argument that names the folder where it starts, if any.
};

using Mapping = std::vector<MappedArgument>;
using ToolMappings = std::map<std::string, Mapping, std::less<>>;

// How a tool finds the file that a path names.
enum class PathDialect : std::uint8_t {
  // It may apply ".." before following symlinks, or after.
  unknown,
  // It applies ".." first, starts a relative path at a folder of its own choice, and takes a name
  // that does not exist for one that is equivalent in Unicode.
  filesystem_server,
};

struct PresetRow {
  std::string_view tool;
  std::string_view argument;  // Empty for a tool whose telling names mean nothing local.
  EffectKind kind = EffectKind::read;
  IfAbsent if_absent = IfAbsent::unknown_effect;
  std::string_view relative_to;
};

struct Preset {
  std::string_view name;
  std::span<const std::string_view> programs;  // Its programs, packages and URLs.
  std::span<const PresetRow> rows;
  PathDialect dialect = PathDialect::unknown;
  // For `[flow]`: globs over its tools' names, with spaces between. `!` excepts.
  std::string_view untrusted;
  std::string_view outward;
};

std::span<const Preset> presets();

// The preset of the first word that names a well-known program, package or URL, or null.
const Preset* preset_for_command(std::span<const std::string> words);

ToolMappings mappings_of(const Preset& preset);
const ToolMappings& builtin_mappings();

}  // namespace toolgate::inline ruleset

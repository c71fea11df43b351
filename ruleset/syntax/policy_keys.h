// What each key of a policy file holds and means. A test keeps the keys in step with the reader's.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ruleset/decision.h"

namespace toolgate::inline ruleset {

enum class KeyHolds : std::uint8_t {
  other,
  // Values.
  version,
  text,
  texts,
  text_table,
  flag,
  count,
  size,
  duration,
  seconds,
  days,
  port,
  ports,
  conditions,
  json_schema,
  patterns,
  verdict,
  level,
  capability,
  preset,
  builtin,
  flow_check,
  period,
  limit_verdict,
  // Tables.
  top,
  section,
  exec_section,
  rule,
  servers,
  server,
  oauth,
  server_effects,
  effects,
  agents,
  agent,
  users,
  groups,
  gateway,
  audit,
  undo,
  flow,
  limit,
  hooks,
  hook,
  sandbox,
  limits,
  credential,
  plugins,
  plugin_tools,
  plugin,
};

struct PolicyKey {
  KeyHolds table = KeyHolds::top;
  std::string_view name;  // Empty for a name that the user chooses.
  KeyHolds holds = KeyHolds::other;
  std::string_view about;
  bool is_required = false;
};

// Where a path of keys leads.
struct KeyMeaning {
  KeyHolds holds = KeyHolds::top;
  std::string_view about;
  EffectKind kind = EffectKind::tool;  // Of the patterns there.
};

std::vector<PolicyKey> keys_in(KeyHolds table);
KeyMeaning meaning_of(std::span<const std::string> path);

// The values that such a key takes, if they are few.
std::vector<std::string_view> words_for(KeyHolds holds);

}  // namespace toolgate::inline ruleset

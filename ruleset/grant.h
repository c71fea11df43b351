// A remembered answer, and which asks it covers.
#pragma once

#include <string>

#include "base/net/address.h"
#include "base/os/files.h"
#include "ruleset/decision.h"

namespace toolgate::inline ruleset {

struct Grant {
  EffectKind kind = EffectKind::tool;
  std::string target;           // For a command, its `prefix`.
  bool includes_below = false;  // The target is a folder.
  std::string cause;            // So that an answer to one rule does not silence a stricter one.

  // The tool whose call was approved. The grant holds for its server only, and only while the
  // two are what `binding` says they were.
  std::string server;
  std::string identity;
  std::string binding;

  bool operator==(const Grant&) const = default;
};

inline constexpr std::string_view any_public_host = "*";

// Takes "host:port". A single request is none.
inline bool is_public_host(std::string_view target) {
  return !target.contains(' ') &&
         locality_of(target.substr(0, target.rfind(':'))) == Locality::is_public;
}

inline bool covers(const Grant& grant, const JudgedEffect& effect) {
  if (effect.verdict != Verdict::ask || !effect.rememberable || grant.kind != effect.kind ||
      grant.cause != effect.cause)
    return false;
  if (grant.kind == EffectKind::exec)
    return !effect.prefix.empty() && effect.prefix == grant.target;
  if (grant.kind == EffectKind::net && grant.target == any_public_host)
    return is_public_host(effect.target);
  return grant.includes_below ? is_within(effect.target, grant.target)
                              : effect.target == grant.target;
}

}  // namespace toolgate::inline ruleset

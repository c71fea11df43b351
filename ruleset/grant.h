// A remembered answer, and which asks it covers.
#pragma once

#include <string>

#include "base/files.h"
#include "ruleset/decision.h"

namespace toolgate {

struct Grant {
  EffectKind kind = EffectKind::tool;
  std::string target;
  bool includes_below = false;  // The target is a folder.
  std::string cause;            // So that an answer to one rule does not silence a stricter one.

  // The tool whose call was approved. The grant holds for its server only, and only while the
  // two are what `binding` says they were.
  std::string server;
  std::string identity;
  std::string binding;

  bool operator==(const Grant&) const = default;
};

inline bool covers(const Grant& grant, const JudgedEffect& effect) {
  return effect.verdict == Verdict::ask && effect.rememberable && grant.kind == effect.kind &&
         grant.cause == effect.cause &&
         (grant.includes_below ? is_within(effect.target, grant.target)
                               : effect.target == grant.target);
}

}  // namespace toolgate

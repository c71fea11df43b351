// What a policy means, said as plainly as possible: every rule is tried against the effect, with
// none of the code that the gate uses. It knows no symlinks and no built-in rules.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ruleset/policy.h"

namespace toolgate::specification {

// One line of a file: a list, a [[rule]] or, with no patterns, a default.
struct Line {
  EffectKind kind = EffectKind::tool;
  Verdict verdict = Verdict::deny;
  std::vector<std::string> patterns;
  std::string agent;
  std::string server;
  std::string when;  // A glob for the argument "x"; empty for no condition.
  int number = 0;
};

struct File {
  std::string name;
  std::vector<Line> lines;
};

struct Tier {
  LayerKind kind = LayerKind::project;
  std::optional<File> trusted;
  std::optional<File> untrusted;
};

struct Effect {
  EffectKind kind = EffectKind::tool;
  std::string target;  // An identity, an absolute path or host:port.
  std::string server;
  std::vector<std::string> x;  // The argument "x".
};

struct Answer {
  Verdict verdict = Verdict::ask;
  std::string rule = "default";
};

Answer judge(const std::vector<Tier>& tiers, const Places& places, const std::string& agent,
             const Effect& effect);

}  // namespace toolgate::specification

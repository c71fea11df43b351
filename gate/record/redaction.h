// What the trail may keep of one call.
#pragma once

#include <string>
#include <string_view>

#include "base/json.h"
#include "base/secrets.h"
#include "ruleset/decision.h"

namespace toolgate::gate {

// Follows the number of bytes in the mark that stands for a value.
inline constexpr std::string_view left_out_mark = " bytes left out]";

class Redaction {
 public:
  // All three must outlive this.
  Redaction(const Secrets& secrets, const Decision& decision, Json arguments);

  // With secrets masked, and long or deep parts left out with a mark.
  std::string arguments() const { return redact(arguments_, 0); }

  // As `effects_json` gives them.
  std::string effects() const;

  // Of a refusal.
  std::string detail(std::string_view text) const;

 private:
  std::string mask(std::string_view text) const;
  std::string redact(Json value, int depth) const;
  std::string redact_scalar(Json value) const;
  bool names_a_path(std::string_view text) const;

  const Secrets& secrets_;
  const Decision& decision_;
  Json arguments_;
  bool is_private_;  // It may hold what belongs in a denied file, so only its paths are kept.
};

// The effects as `check --json` and prompts show them.
std::string effects_json(const Decision& decision, const Secrets& secrets);

}  // namespace toolgate::gate

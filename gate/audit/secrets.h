// Keeps tokens and passwords out of prompts and records.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/process.h"

namespace toolgate {

// Masking anything shorter would mangle ordinary words.
inline constexpr std::size_t shortest_secret = 8;

// Whether a variable or an argument of this name is likely to hold a secret.
bool is_secret_name(std::string_view name);

class Secrets {
 public:
  // Learns the values of the variables that have such a name.
  void learn_from(const Environment& environment);

  void learn(const std::string& value);

  std::string mask(std::string_view text) const;

  // The JSON with known secrets masked in its strings and keys. Without any it keeps every byte.
  std::string mask_json(std::string json) const;

  // The value for a record: known secrets and arguments with secret names masked, and long or
  // deep parts left out with a mark.
  std::string redact(Json value, int depth = 0) const;

 private:
  std::string rebuild_masked(Json value) const;
  std::vector<std::string> values_;  // Longest first, since one may contain another.
};

}  // namespace toolgate

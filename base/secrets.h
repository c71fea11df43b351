// Keeps tokens and passwords out of prompts and records, and from where they do not belong.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/os/process.h"

namespace toolgate::inline base {

inline constexpr std::string_view mask_mark = "[masked]";

// Masking anything shorter would mangle ordinary words.
inline constexpr std::size_t shortest_secret = 8;

// Whether a variable or an argument of this name is likely to hold a secret.
bool is_secret_name(std::string_view name);

// Such as `postgres` or `changeme`, which source and prose are full of.
bool is_ordinary_word(std::string_view value);

// Readers refuse duplicate keys. So each key that the gate changed, or that looks like such a one,
// ends in its place in the object.
std::string numbered_key(std::string_view key, std::size_t place);

class Secrets {
 public:
  // Learns the values of the variables that have such a name, but no ordinary word.
  void learn_from(const Environment& environment, const std::string& home = "");

  // `home` names one place that it is for.
  void learn(const std::string& value, const std::string& home = "");

  // Whether the text holds one that is for none of `homes`: as it is, or in Base64, hex or percent
  // encoding.
  bool would_stray_in(std::string_view text, const std::vector<std::string>& homes) const;
  // How many bytes of a stream's last piece must be searched again with the next.
  std::size_t longest_spelling() const { return values_.empty() ? 0 : 4 * values_.front().size(); }

  bool empty() const { return values_.empty(); }
  bool occur_in(std::string_view text) const;
  // How many bytes at the end of the text might be the start of one.
  std::size_t open_end(std::string_view text) const;
  std::string mask(std::string_view text) const;

  // The JSON with known secrets masked in its strings and keys. Without any it keeps every byte.
  std::string mask_json(std::string json) const;

  // The same, but nothing if there is none to mask.
  std::optional<std::string> masked_json(std::string_view json) const;

 private:
  struct Known {
    std::vector<std::string> spellings;
    std::set<std::string> homes;
  };

  std::string rebuild_masked(Json value) const;
  std::vector<std::string> values_;  // Longest first, since one may contain another.
  std::map<std::string, Known> known_;
};

}  // namespace toolgate::inline base

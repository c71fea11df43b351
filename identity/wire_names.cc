#include "identity/wire_names.h"

#include <algorithm>
#include <unordered_map>

#include "base/digest.h"
#include "base/text.h"

namespace toolgate::inline identity {
namespace {

constexpr std::size_t hash_step = 8;
constexpr std::size_t longest_hash = 32;

std::string wire_name(const Naming& tool, std::size_t hash_digits) {
  const Identity& identity = tool.identity;
  if (!tool.prefixed && hash_digits == 0) return identity.name();
  std::string name = ascii_lower(format("{}__{}", identity.origin(), identity.name()));
  std::ranges::replace_if(
      name, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); }, '_');
  if (name.size() > max_wire_name) hash_digits = std::max(hash_digits, hash_step);
  if (hash_digits == 0) return name;
  return format("{}_{}", name.substr(0, max_wire_name - hash_digits - 1),
                sha256({identity.text()}).substr(0, hash_digits));
}

}  // namespace

std::vector<std::string> wire_names(const std::vector<Naming>& tools, std::string_view reserved) {
  std::vector<std::string> names(tools.size());
  std::vector<std::size_t> hash_digits(tools.size());
  for (std::size_t i = 0; i < tools.size(); ++i) names[i] = wire_name(tools[i], 0);

  // All who share a name give it up, so that a newcomer never inherits another tool's calls.
  for (bool renamed = true; std::exchange(renamed, false);) {
    std::unordered_map<std::string, int> uses{{std::string(reserved), 1}};
    for (const std::string& name : names) ++uses[name];
    for (std::size_t i = 0; i < tools.size(); ++i) {
      if (uses[names[i]] == 1 || hash_digits[i] == longest_hash) continue;
      hash_digits[i] += hash_step;
      names[i] = wire_name(tools[i], hash_digits[i]);
      renamed = true;
    }
  }
  return names;
}

}  // namespace toolgate::inline identity

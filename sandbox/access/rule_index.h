// A policy's read and write rules, sorted once for all the sandboxes that are planned from it.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "ruleset/policy.h"

namespace toolgate::sandbox {

// Those for all sandboxes, or those for one server.
struct RuleIndex {
  using Rules = std::vector<std::reference_wrapper<const ListedRule>>;
  // A rule that does not loosen, under each spelling of its fixed start.
  using Closure = std::pair<std::string_view, const ListedRule*>;

  std::span<const Closure> closures_at(std::string_view path) const;
  std::span<const Closure> closures_below(const std::string& folder) const;

  Rules all;
  Rules opening;                  // Those that loosen, or ask.
  std::vector<Closure> closures;  // Sorted.
  bool has_floating_read_rule = false;
  std::string digest;
};

// By server, with "" for the rules of all. The policy must outlive it.
using RuleIndexes = std::map<std::string, RuleIndex, std::less<>>;
RuleIndexes index_path_rules(const Policy& policy);

}  // namespace toolgate::sandbox

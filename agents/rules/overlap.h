// Compares what two patterns of one section match, with commands taken as written.
#pragma once

#include <cstddef>

#include "ruleset/syntax/pattern.h"

namespace toolgate::agents {

// Comparing all pairs is quadratic, so the work is counted. Once it is spent, every answer is the
// cautious one.
class PatternComparer {
 public:
  bool may_overlap(const Pattern& a, const Pattern& b);     // False only if it is certain.
  bool covers(const Pattern& outer, const Pattern& inner);  // True only if it is certain.

  bool is_spent() const { return work_ > max_work; }

 private:
  static constexpr std::size_t max_work = 50'000'000;

  bool spend(std::size_t work);

  std::size_t work_ = 0;
};

}  // namespace toolgate::agents

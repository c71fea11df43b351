// What every benchmark program does at its two ends: take its programs, and hold figures to
// targets.
#pragma once

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "base/format.h"

namespace toolgate {

class Verdicts {
 public:
  void at_most(std::string_view what, double figure, double target) {
    add(what, figure, "most", target, figure <= target);
  }
  void at_least(std::string_view what, double figure, double target) {
    add(what, figure, "least", target, figure >= target);
  }
  bool are_all_met() const { return are_all_met_; }

 private:
  void add(std::string_view what, double figure, std::string_view side, double target, bool met) {
    std::cout << format("{}: {:.2f} (target: at {} {:.3g}){}\n", what, figure, side, target,
                        met ? "" : " MISSED");
    are_all_met_ &= met;
  }

  bool are_all_met_ = true;
};

// `run` gets the absolute paths of the programs that `usage` names, and says whether all targets
// are met. It throws if what it measures goes wrong.
inline int benchmark_main(std::vector<std::string> words, std::string_view usage,
                          bool (*run)(const std::vector<std::string>& programs)) {
  const std::string name = std::filesystem::path(words.at(0)).filename();
  words.erase(words.begin());
  if (std::ssize(words) != (usage.empty() ? 0 : 1 + std::ranges::count(usage, ' '))) {
    std::cerr << format("Usage: {} {}\n", name, usage);
    return 2;
  }
  try {
    for (std::string& word : words) word = std::filesystem::absolute(word);
    return run(words) ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << format("{}: {}\n", name, error.what());
    return 1;
  }
}

}  // namespace toolgate

// Keeps the fuzz targets in working order between the runs of libFuzzer.
#include <gtest/gtest.h>

#include "tests/fuzz/target.h"

namespace toolgate {
namespace {

TEST(FuzzTargets, HoldOnTheirSeedsAndOnEachCutShort) {
  for (const FuzzTarget& target : fuzz_targets()) {
    for (const std::string_view seed : target.seeds) {
      for (std::size_t size = seed.size(); size > 0; size = size * 3 / 4)
        EXPECT_NO_THROW(target.try_input(seed.substr(0, size))) << target.name << ": " << seed;
    }
  }
}

}  // namespace
}  // namespace toolgate

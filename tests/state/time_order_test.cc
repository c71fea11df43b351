#include "state/audit/time_order.h"

#include <algorithm>
#include <random>

#include <gtest/gtest.h>

#include "base/text.h"

namespace toolgate::state {
namespace {

TEST(TimeOrder, IsAStableSortWhateverTheSizeOfItsRuns) {
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
  std::vector<std::pair<std::string, std::string>> records;
  for (int number = 0; number < 500; ++number) {
    const std::string time = format("{:02}", random() % 50);
    const std::string padding(number % 100 == 0 ? 40'000 : random() % 200, 'x');
    records.emplace_back(time, format(R"({{"time":"{}","n":{},"p":"{}"}})", time, number, padding));
  }
  auto sorted = records;
  std::ranges::stable_sort(sorted, {}, [](const auto& each) { return each.first; });

  for (const std::size_t run_bytes : {1U, 3000U, 1U << 30U}) {
    TimeOrder order(run_bytes);
    for (const auto& [time, record] : records) order.add(record);
    std::vector<std::string> taken;
    ASSERT_TRUE(order.take_all([&](Json record) { taken.emplace_back(record.raw()); }));
    EXPECT_TRUE(taken == mapped(sorted, [](const auto& each) { return each.second; })) << run_bytes;
  }
}

}  // namespace
}  // namespace toolgate::state

// libFuzzer's way in. TOOLGATE_FUZZ names the target, and TOOLGATE_CORPUS the folder for its seeds.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "base/format.h"
#include "base/os/process.h"
#include "tests/fuzz/target.h"

namespace {

const toolgate::FuzzTarget& chosen_target() {
  static const toolgate::FuzzTarget chosen = [] {
    const auto all = toolgate::fuzz_targets();
    const auto found = std::ranges::find(all, toolgate::environment_variable("TOOLGATE_FUZZ"),
                                         &toolgate::FuzzTarget::name);
    toolgate::require(found != all.end(), "TOOLGATE_FUZZ names a target");
    return *found;
  }();
  return chosen;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer calls these.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const std::string corpus = toolgate::environment_variable("TOOLGATE_CORPUS");
  for (int number = 0; const std::string& seed : chosen_target().seeds) {
    if (!corpus.empty()) std::ofstream(toolgate::format("{}/seed{}", corpus, ++number)) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) try {
  chosen_target().try_input({reinterpret_cast<const char*>(bytes), size});
  return 0;
} catch (const std::exception& error) {
  std::cout << "This does not hold: " << error.what() << '\n' << std::flush;
  std::abort();
}
// NOLINTEND(readability-identifier-naming)

// A parser under libFuzzer: what must hold for any bytes, and some bytes to start from.
#pragma once

#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace toolgate {

struct FuzzTarget {
  std::string_view name;
  void (*try_input)(std::string_view input);
  std::vector<std::string> seeds;
};

FuzzTarget broker_target();
FuzzTarget framing_target();
FuzzTarget identities_target();
FuzzTarget importers_target();
FuzzTarget messages_target();
FuzzTarget patterns_target();
FuzzTarget requests_target();
FuzzTarget shell_target();

inline std::vector<FuzzTarget> fuzz_targets() {
  return {broker_target(),   framing_target(),  identities_target(), importers_target(),
          messages_target(), patterns_target(), requests_target(),   shell_target()};
}

inline void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

// Takes a number below `bound` off the front of the input.
inline std::size_t take_choice(std::string_view& input, std::size_t bound) {
  if (input.empty()) return 0;
  const std::size_t choice = static_cast<unsigned char>(input.front()) % bound;
  input.remove_prefix(1);
  return choice;
}

// Takes all up to the next form feed.
inline std::string_view take_part(std::string_view& input) {
  const std::string_view part = input.substr(0, input.find('\f'));
  input.remove_prefix(std::min(input.size(), part.size() + 1));
  return part;
}

}  // namespace toolgate

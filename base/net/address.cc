#include "base/net/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <string>

#include "base/text.h"

namespace toolgate::inline base {
namespace {

using Bytes = std::span<const std::uint8_t>;

struct Range {
  std::array<std::uint8_t, 12> start;
  std::size_t bits;

  bool holds(Bytes address) const {
    for (std::size_t bit = 0; bit < bits; ++bit) {
      if (((address[bit / 8] ^ start.at(bit / 8)) & (0x80U >> (bit % 8))) != 0) return false;
    }
    return true;
  }
};

// Connecting to 0.0.0.0 reaches this machine too.
constexpr Range loopback_v4[] = {{{127}, 8}, {{0}, 8}};
constexpr Range local_v4[] = {{{10}, 8},       {{100, 64}, 10},   {{169, 254}, 16},
                              {{172, 16}, 12}, {{192, 0, 0}, 24}, {{192, 168}, 16},
                              {{198, 18}, 15}, {{224}, 3}};

// Mapped, translated, compatible (which takes in ::1 and ::), NAT64 and 6to4. The IPv4 address
// follows the prefix.
constexpr Range carries_v4[] = {{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF}, 96},
                                {{0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF}, 96},
                                {{}, 96},
                                {{0, 0x64, 0xFF, 0x9B}, 96},
                                {{0x20, 0x02}, 16}};
constexpr Range global_v6{{0x20}, 3};
constexpr Range teredo{{0x20, 0x01}, 32};

Locality locality_of_v4(Bytes address) {
  const auto holds = [&](const Range& range) { return range.holds(address); };
  if (std::ranges::any_of(loopback_v4, holds)) return Locality::loopback;
  return std::ranges::any_of(local_v4, holds) ? Locality::local : Locality::is_public;
}

Locality locality_of_v6(Bytes address) {
  for (const Range& range : carries_v4) {
    if (range.holds(address)) return locality_of_v4(address.subspan(range.bits / 8));
  }
  return global_v6.holds(address) && !teredo.holds(address) ? Locality::is_public : Locality::local;
}

}  // namespace

Locality locality_of(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.ends_with('.')) host.remove_suffix(1);
  const std::string text = ascii_lower(host.substr(0, host.find('%')));
  std::array<std::uint8_t, 16> bytes{};
  if (text.contains(':')) {
    return inet_pton(AF_INET6, text.c_str(), bytes.data()) == 1 ? locality_of_v6(bytes)
                                                                : Locality::local;
  }
  if (in_addr address{}; inet_aton(text.c_str(), &address) != 0) {
    return locality_of_v4(std::bit_cast<std::array<std::uint8_t, 4>>(address));
  }
  return text == "localhost" || text.ends_with(".localhost") ? Locality::loopback
                                                             : Locality::is_public;
}

}  // namespace toolgate::inline base

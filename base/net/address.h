// The address guard: whether a host is on this machine, on a network near it, or public.
#pragma once

#include <cstdint>
#include <string_view>

namespace toolgate::inline base {

// `local` is private, link-local, multicast or otherwise not for the internet.
enum class Locality : std::uint8_t { is_public, local, loopback };

// Takes any spelling that the C library would: `0x7f.1`, `2130706433`, IPv6 with or without
// brackets or a zone, and IPv4 inside IPv6. Of names, only `localhost` and those below it are
// known.
Locality locality_of(std::string_view host);

}  // namespace toolgate::inline base

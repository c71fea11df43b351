// Just enough of DNS (RFC 1035) to answer a stub resolver. No query ever leaves the gate.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace toolgate::sandbox {

using Ipv4 = std::array<std::uint8_t, 4>;

// `address_of` returns nothing for a name that is to be unknown. Other types of record have no
// data. The result is empty for what is no query.
std::string answer_dns(
    std::string_view query,
    const std::function<std::optional<Ipv4>(const std::string& name)>& address_of);

}  // namespace toolgate::sandbox

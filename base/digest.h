// SHA-256 and random names, both in lower-case hex, and Base64.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace toolgate::inline base {

// The digest of the pieces as if they were one text.
std::string sha256(std::initializer_list<std::string_view> pieces);

// As bytes, for git's checksums.
std::string raw_sha1(std::string_view bytes);
std::string raw_sha256(std::string_view bytes);

std::string hex_of(std::string_view bytes);
std::string random_hex(std::size_t bytes);

// Its time tells nothing but whether their lengths are the same.
bool are_same_secret(std::string_view a, std::string_view b);

std::string base64(std::string_view bytes);
// Nothing unless it is what `base64` gives.
std::optional<std::string> from_base64(std::string_view text);

// Likewise with the alphabet for URLs, and no padding.
std::string base64url(std::string_view bytes);
std::optional<std::string> from_base64url(std::string_view text);

}  // namespace toolgate::inline base

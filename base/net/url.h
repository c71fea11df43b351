// What a URL leads to. Spellings on which parsers disagree are refused or marked, never guessed.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace toolgate::inline base {

struct Endpoint {
  std::string host;        // Lower case, no final dot; an IPv6 address is in brackets.
  std::uint16_t port = 0;  // 0 if none is known.

  std::string text() const { return host + ':' + std::to_string(port); }
  bool operator==(const Endpoint&) const = default;
};

// `host` or `host:port`.
Result<Endpoint> parse_endpoint(std::string_view text);
Result<std::uint16_t> parse_port(std::string_view text);

// Takes the host of an Endpoint.
bool is_address(std::string_view host);

enum class Scheme : std::uint8_t { web, file, other };

// As a browser reads it: past leading spaces, and past tabs and line breaks anywhere.
Scheme scheme_of(std::string_view url);

// Only http and https.
Result<Endpoint> parse_web_url(std::string_view url);

// The host of a URL with any scheme, or with none.
Result<Endpoint> guess_endpoint(std::string_view url);

struct FileUri {
  std::vector<std::string> paths;  // Percent-decoded: each that a server might open.
  bool certain = true;
};

// Takes a URI whose scheme is `file`.
FileUri parse_file_uri(std::string_view uri);

}  // namespace toolgate::inline base

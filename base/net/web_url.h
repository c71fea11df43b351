// An http or https URL, taken apart for a request.
#pragma once

#include <string>
#include <string_view>

#include "base/net/url.h"

namespace toolgate::inline base {

struct WebUrl {
  bool is_secure = false;
  Endpoint host;
  std::string target;  // The path and the query, fit for a request line.

  static Result<WebUrl> parse(std::string_view url);

  std::string authority() const;  // Without the scheme's usual port.
  std::string origin() const;
  std::string path() const { return target.substr(0, target.find('?')); }
  std::string text() const { return origin() + target; }
  // Where a link or a Location header on this page leads. It may be of any scheme.
  std::string resolve(std::string_view reference) const;
};

// The same from a `base` of any scheme, and keeping the fragment.
std::string resolve_link(std::string_view base, std::string_view link);

bool is_header_name(std::string_view text);

// Escapes all but letters, digits, `-._~` and the characters in `kept`.
std::string percent_encode(std::string_view text, std::string_view kept = "");
// An escape that is malformed stays as it is.
std::string percent_decode(std::string_view text);

}  // namespace toolgate::inline base

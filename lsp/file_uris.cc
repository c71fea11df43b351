#include "lsp/file_uris.h"

#include <cctype>

#include "base/net/url.h"

namespace toolgate::lsp {

std::optional<std::string> path_of_uri(Json uri) {
  const std::string text = uri.text();
  if (scheme_of(text) != Scheme::file) return std::nullopt;
  return parse_file_uri(text).paths.front();
}

std::string uri_of_path(std::string_view path) {
  std::string uri = "file://";
  for (const char letter : path) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain = std::isalnum(byte) != 0 || std::string_view("/-._~").contains(letter);
    uri += is_plain ? std::string(1, letter) : format("%{:02X}", byte);
  }
  return uri;
}

}  // namespace toolgate::lsp

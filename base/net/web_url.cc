#include "base/net/web_url.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/text.h"

namespace toolgate::inline base {
namespace {

std::string without_dot_segments(std::string_view target) {
  const std::size_t end = std::min(target.find_first_of("?#"), target.size());
  std::vector<std::string_view> kept;
  bool ends_in_folder = false;
  for (const std::string_view name : split(target.substr(1, end - 1), '/')) {
    ends_in_folder = name == "." || name == "..";
    if (name == ".." && !kept.empty()) kept.pop_back();
    if (!ends_in_folder) kept.push_back(name);
  }
  if (ends_in_folder) kept.emplace_back();
  return format("/{}{}", join(kept, "/"), target.substr(end));
}

}  // namespace

Result<WebUrl> WebUrl::parse(std::string_view url) {
  auto host = parse_web_url(url);
  TOOLGATE_CHECK(host);
  url = url.substr(0, url.find('#'));
  const std::size_t authority = url.find("//") + 2;
  const std::string_view rest =
      url.substr(std::min(url.find_first_of("/?", authority), url.size()));
  return WebUrl{
      .is_secure = authority == std::string_view("https://").size(),
      .host = std::move(*host),
      .target = (rest.starts_with('/') ? "" : "/") + percent_encode(rest, "!$%&'()*+,/:;=?@[]")};
}

std::string WebUrl::authority() const {
  return host.port == (is_secure ? 443 : 80) ? host.host : host.text();
}

std::string WebUrl::origin() const {
  return (is_secure ? "https://" : "http://") + authority();
}

std::string WebUrl::resolve(std::string_view reference) const {
  reference = reference.substr(0, reference.find('#'));
  return reference.empty() ? text() : resolve_link(text(), reference);
}

std::string resolve_link(std::string_view base, std::string_view link) {
  const std::size_t slashes = base.find("://");
  if (link.find(':') < link.find_first_of("/?#") || slashes > base.size()) return std::string(link);
  if (link.starts_with("//")) return format("{}{}", base.substr(0, slashes + 1), link);
  base = base.substr(0, base.find_first_of("?#"));
  if (link.empty() || link.starts_with('?')) return format("{}{}", base, link);
  const std::string_view origin = base.substr(0, base.find('/', slashes + 3));
  const std::string_view folder = base.substr(origin.size(), base.rfind('/') - origin.size());
  const std::string target =
      link.starts_with('/') ? std::string(link) : format("{}/{}", folder, link);
  return format("{}{}", origin, without_dot_segments(target));
}

bool is_header_name(std::string_view text) {
  return !text.empty() && percent_encode(text, "!#$%&'*+^`|") == text;
}

std::string percent_encode(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::isalnum(byte) != 0 || std::string_view("-._~").contains(letter) ||
        kept.contains(letter)) {
      encoded += letter;
    } else {
      encoded += format("%{:02X}", byte);
    }
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned char byte = 0;
    const bool is_escape =
        text[at] == '%' && digits.size() == 2 &&
        std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end();
    plain += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  return plain;
}

}  // namespace toolgate::inline base

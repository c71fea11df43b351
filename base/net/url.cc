#include "base/net/url.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/net/web_url.h"
#include "base/text.h"

namespace toolgate::inline base {
namespace {

constexpr std::size_t max_host_length = 253;
constexpr auto npos = std::string_view::npos;

bool is_blank(char byte) {
  return static_cast<unsigned char>(byte) <= ' ';
}

std::string without_blanks(std::string_view url) {
  while (!url.empty() && is_blank(url.front())) url.remove_prefix(1);
  while (!url.empty() && is_blank(url.back())) url.remove_suffix(1);
  std::string kept(url);
  std::erase_if(kept, [](char byte) { return byte == '\t' || byte == '\n' || byte == '\r'; });
  return kept;
}

// An IPv4 address written as IPv6 becomes the IPv4 address, so that one rule holds for both.
Result<std::string> canonical_ipv6(std::string_view bracketed) {
  in6_addr address{};
  const std::string inner(bracketed.substr(1, bracketed.size() - 2));
  if (!bracketed.ends_with(']') || inner.contains('\0') ||
      inet_pton(AF_INET6, inner.c_str(), &address) != 1) {
    return fail("the IPv6 address is malformed; write it as in [2001:db8::1]");
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (IN6_IS_ADDR_V4MAPPED(&address)) {
    return inet_ntop(AF_INET, &address.s6_addr[12], text.data(), text.size());
  }
  return format("[{}]", inet_ntop(AF_INET6, &address, text.data(), text.size()));
}

Result<std::string> canonical_host(std::string_view written) {
  if (written.starts_with('[')) return canonical_ipv6(written);
  if (written.ends_with('.')) written.remove_suffix(1);
  if (written.size() > max_host_length) return fail("the host is too long; check its spelling");
  std::string host = ascii_lower(written);
  if (host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != npos) {
    return fail("a host holds only ASCII letters, digits, - and _; write others in the xn-- form");
  }
  if (host.empty() || host.starts_with('.') || host.ends_with('.') || host.contains("..")) {
    return fail("a part of the host is empty; write it as in example.org or *.example.org");
  }
  if (in_addr address{}; is_address(host) && inet_pton(AF_INET, host.c_str(), &address) != 1) {
    return fail("the address is not four decimal numbers; write it as in 192.0.2.1");
  }
  return host;
}

// `text` starts after the "//".
Result<Endpoint> parse_authority(std::string_view text) {
  const std::string_view authority = text.substr(0, text.find_first_of("/?#"));
  if (authority.contains('\\') || std::ranges::any_of(authority, is_blank) ||
      std::ranges::count(authority, '@') > 1) {
    return fail("parsers disagree on where its host starts; remove the backslash, space or @");
  }
  return parse_endpoint(authority.substr(authority.find('@') + 1));
}

}  // namespace

Result<std::uint16_t> parse_port(std::string_view text) {
  std::uint16_t port = 0;
  const char* end = std::to_address(text.end());
  if (std::from_chars(std::to_address(text.begin()), end, port).ptr != end || port == 0) {
    return fail("the port is not valid; write a number from 1 to 65535");
  }
  return port;
}

Result<Endpoint> parse_endpoint(std::string_view text) {
  const std::size_t colon = text.find(':', text.starts_with('[') ? text.find(']') : 0);
  auto host = canonical_host(text.substr(0, colon));
  TOOLGATE_CHECK(host);
  if (colon == npos) return Endpoint{std::move(*host)};
  auto port = parse_port(text.substr(colon + 1));
  TOOLGATE_CHECK(port);
  return Endpoint{std::move(*host), *port};
}

// Resolvers take any name that ends in a number, such as 0x7f.1, for an address.
bool is_address(std::string_view host) {
  if (host.starts_with('[')) return true;
  const std::string_view last = host.substr(host.rfind('.') + 1);
  if (last.starts_with("0x")) return last.find_first_not_of("0123456789abcdef", 2) == npos;
  return last.find_first_not_of("0123456789") == npos;
}

Scheme scheme_of(std::string_view url) {
  const std::size_t colon = url.find(':');
  if (colon == npos) return Scheme::other;
  const std::string scheme = ascii_lower(without_blanks(url.substr(0, colon)));
  if (scheme == "http" || scheme == "https") return Scheme::web;
  return scheme == "file" ? Scheme::file : Scheme::other;
}

Result<Endpoint> parse_web_url(std::string_view url) {
  const std::string start = ascii_lower(url.substr(0, 8));
  const bool secure = start == "https://";
  if (!secure && !start.starts_with("http://")) {
    return fail("it does not start with http:// or https://");
  }
  auto endpoint = parse_authority(url.substr(secure ? 8 : 7));
  if (endpoint && endpoint->port == 0) endpoint->port = secure ? 443 : 80;
  return endpoint;
}

Result<Endpoint> guess_endpoint(std::string_view url) {
  const std::string text = without_blanks(url);
  const std::size_t slash = text.find('/');
  const bool has_scheme =
      slash != npos && text.compare(slash, 2, "//") == 0 && (slash == 0 || text[slash - 1] == ':');
  auto endpoint = parse_authority(std::string_view(text).substr(has_scheme ? slash + 2 : 0));
  if (endpoint && endpoint->port == 0) endpoint->port = 443;
  return endpoint;
}

FileUri parse_file_uri(std::string_view uri) {
  // One kind of server parses the URI as a browser would.
  std::string parsed = without_blanks(uri.substr(uri.find(':') + 1));
  std::ranges::replace(parsed, '\\', '/');
  parsed.resize(std::min(parsed.size(), parsed.find_first_of("?#")));
  if (parsed.starts_with("//")) parsed.erase(0, parsed.find('/', 2));
  if (!parsed.starts_with('/')) parsed.insert(0, "/");

  // The other kind cuts the scheme off and opens the rest.
  std::string_view rest = uri.substr(uri.find(':') + 1);
  if (rest.starts_with("//")) rest.remove_prefix(rest.starts_with("//localhost/") ? 11 : 2);

  FileUri file{.paths = {percent_decode(parsed)}};
  if (rest != parsed) file.paths.push_back(percent_decode(rest));
  // With an encoded slash, it matters whether ".." is applied before decoding or after.
  file.certain = rest == parsed && !ascii_lower(rest).contains("%2f");
  return file;
}

}  // namespace toolgate::inline base

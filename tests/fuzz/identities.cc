// What names a thing: identities, wire names, hosts and URLs, and OAuth's small formats.
#include <set>

#include "base/net/address.h"
#include "base/net/web_url.h"
#include "base/text.h"
#include "identity/wire_names.h"
#include "mcp/oauth/challenge.h"
#include "tests/fuzz/target.h"

namespace toolgate {
namespace {

void try_identity(std::string_view text) {
  if (const auto parsed = Identity::parse(text))
    require(parsed->text() == text, "an identity has one spelling");
  require(unescape_segment(escape_segment(text)) == text, "escaping loses nothing");
  require(escape_segment(text).find_first_of(":*?\\/") == std::string::npos,
          "a name is no pattern");
  require(visible(text).find_first_of("\x1B\r\n") == std::string::npos, "text stays text");
}

void try_wire_names(std::string_view input) {
  std::vector<Naming> tools;
  std::set<std::string> distinct;
  while (!input.empty()) {
    const std::string origin(take_part(input));
    const Identity identity(Source::mcp, origin, std::string(take_part(input)));
    if (distinct.insert(identity.text()).second) tools.push_back({identity, origin.size() != 1});
  }
  const std::vector<std::string> names = wire_names(tools, "a__b");
  const std::set<std::string> set(names.begin(), names.end());
  require(set.size() == tools.size() && !set.contains("a__b"), "each tool has a name of its own");
}

void try_url(std::string_view text, std::string_view link) {
  locality_of(text);
  std::ignore = guess_endpoint(text);
  if (scheme_of(text) == Scheme::file) parse_file_uri(text);
  if (const auto host = parse_endpoint(text); host && host->port != 0)
    require(parse_endpoint(host->text()) == *host, "a host reads back as itself");
  require(percent_decode(percent_encode(text)) == text, "percent-encoding loses nothing");
  const auto url = WebUrl::parse(text);
  if (!url) return;
  require(parse_web_url(text) == url->host, "the host that is judged is the one that is dialled");
  require(parse_web_url(url->text()) == url->host, "a URL reads back with the same host");
  require(url->target.find_first_of(" \r\n") == std::string::npos, "a target fits a request line");
  url->resolve(link);
}

void try_oauth(std::string_view text, std::string_view other) {
  mcp::bearer_challenge({.fields = {{"WWW-Authenticate", std::string(text)}}});
  require(mcp::scope_union(text, other).size() <= mcp::max_scope_bytes, "scopes are bounded");
  if (const auto form = mcp::decode_form(text))
    require(mcp::decode_form(mcp::encode_form(*form)).has_value(), "a form reads back");
}

void try_names(std::string_view input) {
  try_wire_names(input);
  const std::string_view first = take_part(input);
  try_identity(first);
  try_url(first, input);
  try_oauth(first, input);
}

}  // namespace

FuzzTarget identities_target() {
  return {"identities",
          try_names,
          {"mcp:git%3Ahub:create_issue", "builtin::read", "a\fb\fa-\fb\fa_\fb\fs\fa__b",
           "https://me@Docs.Example.org.:8443/a/../b?c#d\f../e?f", "[::ffff:127.0.0.1]:80",
           "http://0x7f.1/", "file://localhost/a%20b?c", "code=a%20b&state=c+d",
           "Basic x=, Bearer error=\"a\\\"b\", scope=c\fread write"}};
}

}  // namespace toolgate

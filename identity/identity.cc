#include "identity/identity.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/text.h"

namespace toolgate::inline identity {
namespace {

constexpr std::array<std::string_view, 4> source_names{"mcp", "builtin", "plugin", "host"};

// C1 controls are 0xC2 0x80 to 0xC2 0x9F. A stray byte has length 0.
bool needs_escape(std::string_view text, std::size_t length) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (length == 2) return first == 0xC2 && static_cast<unsigned char>(text[1]) < 0xA0;
  return length == 0 || first < 0x20 || first == 0x7F ||
         std::string_view("%:*?\\/").contains(text[0]);
}

}  // namespace

std::string_view name_of(Source source) {
  return source_names.at(std::to_underlying(source));
}

std::string escape_segment(std::string_view segment) {
  std::string escaped;
  while (!segment.empty()) {
    const std::size_t length = utf8_length(segment);
    const std::string_view character = segment.substr(0, std::max<std::size_t>(length, 1));
    if (needs_escape(segment, length)) {
      for (const char byte : character)
        escaped += format("%{:02X}", static_cast<std::uint8_t>(byte));
    } else {
      escaped += character;
    }
    segment.remove_prefix(character.size());
  }
  return escaped;
}

Result<std::string> unescape_segment(std::string_view escaped) {
  std::string plain;
  for (std::size_t at = 0; at < escaped.size(); ++at) {
    std::uint8_t byte = 0;
    if (escaped[at] == '%' && at + 2 < escaped.size()) {
      const char* digits = &escaped[at + 1];
      if (std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
        plain += static_cast<char>(byte);
        at += 2;
        continue;
      }
    }
    plain += escaped[at];
  }
  if (const std::string canonical = escape_segment(plain); canonical != escaped) {
    return fail(R"("{}" must be written "{}")", visible(escaped), visible(canonical));
  }
  return plain;
}

Identity::Identity(Source source, std::string origin, std::string name)
    : source_(source),
      origin_(std::move(origin)),
      name_(std::move(name)),
      text_(format("{}:{}:{}", name_of(source), escape_segment(origin_), escape_segment(name_))) {}

Result<Identity> Identity::parse(std::string_view text) {
  const auto segments = split(text, ':');
  if (segments.size() != 3) return fail("an identity has three parts, as in mcp:SERVER:TOOL");
  const auto* named = std::ranges::find(source_names, segments[0]);
  if (named == source_names.end()) {
    return fail("an identity starts with one of: {}", join(source_names, ", "));
  }
  const auto source = static_cast<Source>(named - source_names.begin());
  auto origin = unescape_segment(segments[1]);
  TOOLGATE_CHECK(origin);
  auto name = unescape_segment(segments[2]);
  TOOLGATE_CHECK(name);
  if (name->empty()) return fail("the tool's name is missing");
  if (source == Source::builtin && !origin->empty()) {
    return fail("a built-in tool has no origin, as in builtin::read");
  }
  if ((source == Source::mcp || source == Source::plugin) && origin->empty()) {
    return fail("the origin is missing, as in {}:NAME:TOOL", segments[0]);
  }
  return Identity(source, std::move(*origin), std::move(*name));
}

}  // namespace toolgate::inline identity

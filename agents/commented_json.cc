#include "agents/commented_json.h"

#include <algorithm>
#include <charconv>

namespace toolgate {
namespace {

// The offset of the closing quote, or one past the text.
std::size_t closing_json_quote(std::string_view text, std::size_t open) {
  std::size_t at = open + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return at;
}

// `at` itself if no comment starts there. One that is never closed is left for the scanner to
// refuse.
std::size_t json_comment_end(std::string_view text, std::size_t at) {
  if (text.substr(at).starts_with("//"))
    return std::min(text.find_first_of("\r\n", at), text.size());
  if (!text.substr(at).starts_with("/*")) return at;
  const std::size_t close = text.find("*/", at + 2);
  return close == std::string_view::npos ? close : close + 2;
}

}  // namespace

std::string without_json_comments(std::string_view text) {
  std::string bare(text);
  if (text.starts_with("\xEF\xBB\xBF")) bare.replace(0, 3, "   ");
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') {
      at = closing_json_quote(text, at);
    } else if (text[at] == '/') {
      const std::size_t end = json_comment_end(text, at);
      if (end == std::string_view::npos) break;
      for (std::size_t i = at; i < end; ++i) {
        if (text[i] != '\n' && text[i] != '\r') bare[i] = ' ';
      }
      at = std::max(at + 1, end) - 1;
    }
  }
  return bare;
}

std::string strict_json_of(std::string_view text) {
  std::string strict = without_json_comments(text);
  char previous = ',';
  for (std::size_t at = 0; at < strict.size(); ++at) {
    const char byte = strict[at];
    if (byte == '"') at = closing_json_quote(strict, at);
    if (byte == ',' && previous != ',' && previous != '[' && previous != '{') {
      const std::size_t next = strict.find_first_not_of(" \t\r\n", at + 1);
      if (next != std::string::npos && (strict[next] == ']' || strict[next] == '}'))
        strict[at] = ' ';
    }
    if (static_cast<unsigned char>(byte) > ' ') previous = byte;
  }
  return strict;
}

Result<ScannedJson> scan_json_file(std::string_view name, std::string_view strict_text) {
  if (strict_text.starts_with("\xFF\xFE") || strict_text.starts_with("\xFE\xFF") ||
      strict_text.substr(0, 2).contains('\0')) {
    return fail("{}:1: the file is in UTF-16; save it as UTF-8", name);
  }
  auto scanned = scan_json(strict_text);
  if (scanned) return scanned;
  constexpr std::string_view place = " at byte ";
  const std::string_view message = scanned.error().message;
  const std::size_t mark = message.rfind(place);
  const std::string_view digits = message.substr(mark + place.size());
  std::size_t offset = 0;
  std::from_chars(std::to_address(digits.begin()), std::to_address(digits.end()), offset);
  return fail("{}:{}: not valid JSON: {}", name,
              std::ranges::count(strict_text.substr(0, offset), '\n') + 1, message.substr(0, mark));
}

}  // namespace toolgate

#include "gate/flow/unwrapped.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "base/digest.h"
#include "base/invisible.h"
#include "base/text.h"

namespace toolgate::gate {
namespace {

using Spelling = std::pair<std::string_view, char>;  // With 0 it stands for nothing.

constexpr Spelling entities[] = {
    {"&amp;", '&'},   {"&lt;", '<'},     {"&gt;", '>'},     {"&quot;", '"'},
    {"&apos;", '\''}, {"&nbsp;", ' '},   {"&commat;", '@'}, {"&period;", '.'},
    {"&sol;", '/'},   {"&lowbar;", '_'}, {"&hyphen;", '-'}, {"&colon;", ':'},
    {"&plus;", '+'},  {"&shy;", 0},      {"&zwj;", 0},      {"&zwnj;", 0}};
constexpr Spelling inline_tags[] = {{"<b>", 0},   {"</b>", 0},     {"<i>", 0},
                                    {"</i>", 0},  {"<em>", 0},     {"</em>", 0},
                                    {"<wbr>", 0}, {"<strong>", 0}, {"</strong>", 0}};
constexpr Spelling defanged[] = {{"[at]", '@'},  {"(at)", '@'}, {"[@]", '@'}, {"[dot]", '.'},
                                 {"(dot)", '.'}, {"[.]", '.'},  {"[:]", ':'}};

constexpr auto may_start_wrapping = [] {
  std::array<bool, 256> table{};
  for (const unsigned char byte : std::string_view("\\%&[(<")) table.at(byte) = true;
  std::fill(table.begin() + 0x80, table.end(), true);
  return table;
}();

std::optional<std::uint32_t> number_in(std::string_view digits, int base) {
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  return error == std::errc() && end == digits.end() ? std::optional(value) : std::nullopt;
}

std::optional<char> hex_byte(std::string_view text) {
  const auto value = text.size() < 2 ? std::nullopt : number_in(text.substr(0, 2), 16);
  return value ? std::optional(static_cast<char>(*value)) : std::nullopt;
}

// For the Latin, Greek and Cyrillic letters beyond ASCII.
std::uint32_t small_letter(std::uint32_t value) {
  const auto is_in = [&](std::uint32_t first, std::uint32_t last) {
    return value >= first && value <= last;
  };
  if ((is_in(0xC0, 0xDE) && value != 0xD7) || is_in(0x391, 0x3A9) || is_in(0x410, 0x42F))
    return value + 0x20;
  if (is_in(0x100, 0x137) || is_in(0x14A, 0x177)) return value | 1U;
  return is_in(0x139, 0x148) || is_in(0x179, 0x17E) ? value + (value & 1U) : value;
}

class Unwrapper {
 public:
  explicit Unwrapper(std::string_view text) : rest_(text) { plain_.reserve(text.size()); }

  std::string run() {
    while (true) {
      const auto* next =
          std::ranges::find_if(rest_, [](unsigned char byte) { return may_start_wrapping[byte]; });
      plain_.append(rest_.begin(), next);
      rest_ = {next, rest_.end()};
      if (rest_.empty()) return std::move(plain_);
      if (!take_wrapping()) take_character();
    }
  }

 private:
  bool take_wrapping() {
    switch (rest_.front()) {
      case '\\':
        return take_escape();
      case '%':
        return take_percent();
      case '&':
        return take_spelled(entities) || take_numbered_entity();
      case '<':
        return take_spelled(inline_tags);
      case '[':
      case '(':
        return take_defanged();
      default:
        return false;
    }
  }

  // Text may have been quoted twice, as JSON within JSON is.
  bool take_escape() {
    const std::size_t slashes = std::min(rest_.find_first_not_of('\\'), rest_.size());
    rest_.remove_prefix(slashes - 1);
    if (first_character(rest_).bytes > 2) return false;
    rest_.remove_prefix(1);
    if (rest_.starts_with('\n') || (rest_.starts_with('n') && slashes == 3)) {  // The line goes on.
      rest_.remove_prefix(std::min(rest_.find_first_not_of(' ', 1), rest_.size()));
    } else if (rest_.starts_with('n') || rest_.starts_with('r') || rest_.starts_with('t')) {
      put(rest_.front() == 't' ? ' ' : '\n', 1);
    } else if (const auto byte =
                   rest_.starts_with('x') ? hex_byte(rest_.substr(1)) : std::nullopt) {
      put(*byte, 3);
    }
    return true;
  }

  bool take_percent() {
    const std::size_t again = rest_.starts_with("%25") && hex_byte(rest_.substr(3)) ? 2 : 0;
    const auto byte = hex_byte(rest_.substr(1 + again));
    if (byte) put(*byte, 3 + again);
    return byte.has_value();
  }

  bool take_spelled(std::span<const Spelling> spellings) {
    const auto found = std::ranges::find_if(spellings, [this](const Spelling& each) {
      return rest_.size() >= each.first.size() &&
             rest_[each.first.size() - 1] == each.first.back() &&
             equal_ignoring_case(rest_.substr(0, each.first.size()), each.first);
    });
    if (found != spellings.end()) put(found->second, found->first.size());
    return found != spellings.end();
  }

  bool take_numbered_entity() {
    const std::size_t end = rest_.substr(0, 12).find(';');
    if (!rest_.starts_with("&#") || end == std::string_view::npos) return false;
    const bool is_hex = rest_[2] == 'x' || rest_[2] == 'X';
    const auto value = number_in(rest_.substr(0, end).substr(is_hex ? 3 : 2), is_hex ? 16 : 10);
    if (!value || *value > 0x10FFFF) return false;
    rest_.remove_prefix(end + 1);
    add_character(*value);
    return true;
  }

  bool take_defanged() {
    if (!take_spelled(defanged)) return false;
    if (plain_.size() > 1 && plain_[plain_.size() - 2] == ' ') plain_.erase(plain_.size() - 2, 1);
    if (rest_.starts_with(' ')) rest_.remove_prefix(1);
    return true;
  }

  void take_character() {
    const JsonCharacter next = first_character(rest_);
    rest_.remove_prefix(next.bytes);
    add_character(next.code_point);
  }

  void add_character(std::uint32_t value) {
    if (value >= 0xE0020 && value <= 0xE007E) value -= 0xE0000;
    if (value >= 0xFF01 && value <= 0xFF5E) value -= 0xFF00 - 0x20;
    if (value == 0x2010 || value == 0x2011) value = '-';
    value = small_letter(value);
    if (value < 0x80) {
      plain_ += static_cast<char>(value);
    } else if (is_invisible(value)) {
      return;
    } else if (value < 0xC0 || (value >= 0x2000 && value < 0x3040) || value >= 0x1F000) {
      plain_ += ' ';  // Punctuation, symbols and emoji.
    } else if (value >= 0x3040) {
      plain_.append(" ").append(utf8_of(value)).append(" ");
    } else {
      plain_ += utf8_of(value);
    }
  }

  void put(char byte, std::size_t taken) {
    if (byte != 0) plain_ += byte;
    rest_.remove_prefix(taken);
  }

  std::string_view rest_;
  std::string plain_;
};

bool is_prose(std::string_view bytes) {
  return !bytes.empty() && is_utf8(bytes) && std::ranges::none_of(bytes, [](unsigned char byte) {
    return byte < ' ' && byte != '\n' && byte != '\r' && byte != '\t';
  });
}

std::string from_hex(std::string_view word) {
  if (word.starts_with("0x")) word.remove_prefix(2);
  std::string bytes;
  for (; const auto byte = hex_byte(word); word.remove_prefix(2)) bytes += *byte;
  return word.empty() ? bytes : "";
}

}  // namespace

std::string unwrapped(std::string_view text) {
  return Unwrapper(text).run();
}

std::string decoded_word(std::string_view word) {
  if (std::string bytes = from_hex(word); is_prose(bytes)) return bytes;
  std::string padded(word);
  std::ranges::replace(padded, '-', '+');
  std::ranges::replace(padded, '_', '/');
  padded.append((4 - (padded.size() % 4)) % 4, '=');
  std::string bytes = from_base64(padded).value_or("");
  return is_prose(bytes) ? bytes : "";
}

}  // namespace toolgate::gate

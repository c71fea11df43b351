#include "base/json_scanner.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <forward_list>
#include <string>

#include "base/json.h"
#include "base/text.h"
#include "base/wide_vectors.h"

namespace toolgate::inline base {
namespace {

constexpr std::size_t npos = std::string_view::npos;

bool is_space(char byte) {
  return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

bool is_plain(char byte) {
  const auto value = static_cast<unsigned char>(byte);
  return value >= 0x20 && value < 0x80 && byte != '"' && byte != '\\';
}

bool is_short_escape(char byte) {
  return byte == 'n' || byte == '"' || byte == '\\' || byte == 't' || byte == 'r' || byte == '/' ||
         byte == 'b' || byte == 'f';
}

// is_plain for eight bytes at once: each test sets the top bit of the first byte that fails it,
// and perhaps of later ones.
std::uint64_t unplain_bits(const char* bytes) {
  constexpr std::uint64_t each = 0x0101010101010101;
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  if constexpr (std::endian::native == std::endian::big) word = std::byteswap(word);
  const std::uint64_t failed = word | (word - (each * 0x20)) | ((word ^ (each * '"')) - each) |
                               ((word ^ (each * '\\')) - each);
  return failed & (each * 0x80);
}

// From a backslash that opens an escape: how far the text is plain ASCII and the commonest escapes.
// Source code has one every few words. The compiler tests each block with vector instructions.
TOOLGATE_WIDE_VECTORS std::size_t usual_json_bytes(std::string_view text) {
  constexpr std::size_t block = 64;
  std::size_t count = 0;
  for (; text.size() - count > block; count += block) {
    const auto* bytes = reinterpret_cast<const signed char*>(text.data() + count);
    signed char unusual = 0;
    for (std::size_t at = 0; at < block; ++at) {
      const signed char next = bytes[at + 1];
      const auto is = [next](char letter) { return static_cast<signed char>(next == letter); };
      const auto escapes = static_cast<signed char>(bytes[at] == '\\');
      const auto is_usual_escape = static_cast<signed char>(is('n') | is('"') | is('t') | is('r'));
      unusual = static_cast<signed char>(unusual | static_cast<signed char>(next < 0x20) |
                                         (escapes & ~is_usual_escape) | (~escapes & is('"')));
    }
    if (unusual != 0) break;
  }
  // The byte at `count` has been tested too.
  return count == 0 || text[count] == '\\' ? count : count + 1;
}

class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  Result<ScannedJson> scan() {
    keys_.reserve(16);
    result_.children.reserve(6);
    skip_space();
    const std::size_t start = at_;
    if (value(0)) {
      result_.value = since(start);
      skip_space();
      if (at_ == text_.size()) return std::move(result_);
      reject("text after the value");
    }
    return fail("{} at byte {}", problem_, at_);
  }

 private:
  char peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }
  std::string_view since(std::size_t start) const { return text_.substr(start, at_ - start); }

  void skip_space() {
    while (is_space(peek())) ++at_;
  }

  bool take(char expected) {
    if (peek() != expected) return false;
    ++at_;
    return true;
  }

  bool take(std::string_view expected) {
    if (!text_.substr(at_).starts_with(expected)) return false;
    at_ += expected.size();
    return true;
  }

  bool reject(std::string_view problem) {
    problem_ = problem;
    return false;
  }

  bool unexpected() {
    return reject(at_ < text_.size() ? "unexpected character" : "unexpected end");
  }

  bool value(int depth) {
    const char first = peek();
    if (first == '"') return string();
    if (first == '{' || first == '[') {
      if (depth == max_json_depth) {
        return reject(format("nesting deeper than the limit of {}", max_json_depth));
      }
      return first == '{' ? object(depth + 1) : array(depth + 1);
    }
    if (first == '-' || (first >= '0' && first <= '9')) return number();
    return take("true") || take("false") || take("null") || unexpected();
  }

  bool array(int depth) {
    ++at_;
    skip_space();
    if (take(']')) return true;
    do {
      skip_space();
      if (!value(depth)) return false;
      skip_space();
    } while (take(','));
    return take(']') || unexpected();
  }

  bool object(int depth) {
    ++at_;
    skip_space();
    if (take('}')) return true;
    const std::size_t first_key = keys_.size();
    do {
      if (!member(depth)) return false;
    } while (take(','));
    return (take('}') || unexpected()) && drop_distinct_keys(first_key);
  }

  bool member(int depth) {
    skip_space();
    const std::size_t key_start = at_;
    if (peek() != '"') return unexpected();
    has_met_escape_ = false;
    if (!string()) return false;
    const std::string_view key = since(key_start);
    if (!push_key(key)) return false;
    skip_space();
    if (!take(':')) return unexpected();
    skip_space();
    const std::size_t value_start = at_;
    if (!value(depth)) return false;
    if (depth == 1) result_.children.push_back({.key = key, .value = since(value_start)});
    skip_space();
    return true;
  }

  bool push_key(std::string_view quoted) {
    if (!has_met_escape_) {
      keys_.push_back(quoted.substr(1, quoted.size() - 2));
      return true;
    }
    auto decoded = Json::trusted(quoted).string();
    if (!decoded) return reject("lone surrogate in a key");
    keys_.emplace_back(decoded_keys_.emplace_front(std::move(*decoded)));
    return true;
  }

  bool drop_distinct_keys(std::size_t first_key) {
    const auto first = keys_.begin() + static_cast<std::ptrdiff_t>(first_key);
    std::sort(first, keys_.end(), [](std::string_view a, std::string_view b) {
      return a.size() != b.size() ? a.size() < b.size() : a < b;
    });
    if (const auto twice = std::adjacent_find(first, keys_.end()); twice != keys_.end()) {
      return reject(format("duplicate key \"{}\"", visible(cut(*twice, 64))));
    }
    keys_.resize(first_key);
    return true;
  }

  [[gnu::flatten]] bool string() {
    ++at_;
    while (true) {
      at_ += plain_json_bytes(text_.substr(at_));
      if (take('"')) return true;
      if (peek() == '\\') {
        has_met_escape_ = true;
        const std::size_t usual = usual_json_bytes(text_.substr(at_));
        at_ += std::max<std::size_t>(usual, 1);
        if (usual == 0 && !escape()) return false;
      } else if (static_cast<unsigned char>(peek()) < 0x20) {
        return unexpected();
      } else {
        const std::size_t length = utf8_length(text_.substr(at_));
        if (length == 0) return reject("invalid UTF-8");
        at_ += length;
      }
    }
  }

  bool escape() {
    if (is_short_escape(peek())) {
      ++at_;
      return true;
    }
    unsigned unit = 0;
    if (!take('u') || !code_unit(unit)) return reject("invalid escape");
    if ((unit & 0xF800U) != 0xD800U) return true;
    const std::size_t after = at_;
    if (unit >= 0xDC00 || !take("\\u") || !code_unit(unit) || (unit & 0xFC00U) != 0xDC00U) {
      result_.has_lone_surrogate = true;
      at_ = after;
    }
    return true;
  }

  bool code_unit(unsigned& unit) {
    if (text_.size() - at_ < 4) return false;
    const char* digits = text_.data() + at_;
    at_ += 4;
    return std::from_chars(digits, digits + 4, unit, 16).ptr == digits + 4;
  }

  bool number() {
    take('-');
    if (!take('0') && !digits()) return false;
    if (take('.') && !digits()) return false;
    if (!take('e') && !take('E')) return true;
    if (!take('+')) take('-');
    return digits();
  }

  bool digits() {
    const std::size_t start = at_;
    while (peek() >= '0' && peek() <= '9') ++at_;
    return at_ != start || unexpected();
  }

  std::string_view text_;
  std::size_t at_ = 0;
  bool has_met_escape_ = false;
  ScannedJson result_;
  std::string problem_;
  std::vector<std::string_view> keys_;  // Of all open objects, innermost last.
  std::forward_list<std::string> decoded_keys_;
};

// The position after the string that opens at `quote`.
std::size_t string_end(std::string_view text, std::size_t quote) {
  while ((quote = text.find('"', quote + 1)) != npos) {
    std::size_t backslashes = 0;
    while (text[quote - 1 - backslashes] == '\\') ++backslashes;
    if (backslashes % 2 == 0) return quote + 1;
    quote += std::max<std::size_t>(usual_json_bytes(text.substr(quote - 1)), 2) - 2;
  }
  return text.size();
}

bool is_separator(char byte) {
  return byte == ',' || byte == ':' || is_space(byte);
}

}  // namespace

std::size_t plain_json_bytes(std::string_view text) {
  std::size_t count = 0;
  for (; text.size() - count >= 8; count += 8) {
    const std::uint64_t bits = unplain_bits(&text[count]);
    if (bits != 0) return count + static_cast<std::size_t>(std::countr_zero(bits)) / 8;
  }
  if (count >= 8 && unplain_bits(&text[text.size() - 8]) == 0) return text.size();
  while (count < text.size() && is_plain(text[count])) ++count;
  return count;
}

Result<ScannedJson> scan_json(std::string_view text) {
  return Scanner(text).scan();
}

JsonCursor::JsonCursor(std::string_view container)
    : rest_(container.substr(container.empty() ? 0 : 1)), keyed_(container.starts_with('{')) {}

[[gnu::flatten]] bool JsonCursor::next(JsonRange& child) {
  child.key = keyed_ ? take_value() : std::string_view();
  child.value = take_value();
  return !child.value.empty();
}

std::string_view JsonCursor::take_value() {
  const std::string_view text = rest_;
  std::size_t start = 0;
  while (start < text.size() && is_separator(text[start])) ++start;
  std::size_t end = start;
  if (start < text.size() && text[start] == '"') {
    end = string_end(text, start);
  } else {
    for (std::size_t depth = 0; end < text.size();) {
      const char byte = text[end];
      if (byte == '"') {
        end = string_end(text, end);
        continue;
      }
      const bool closes = byte == '}' || byte == ']';
      if (depth == 0 && (closes || is_separator(byte))) break;
      if (closes) --depth;
      if (byte == '{' || byte == '[') ++depth;
      ++end;
    }
  }
  rest_ = text.substr(end);
  return text.substr(start, end - start);
}

}  // namespace toolgate::inline base

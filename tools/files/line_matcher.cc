#include "tools/files/line_matcher.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include <re2/re2.h>

#include "base/text.h"

namespace toolgate::tools {
namespace {

constexpr int min_filter_word = 2;
constexpr std::size_t max_filter_word = 24;
constexpr std::size_t max_filter_words = 24;  // Each costs a pass over the text.
constexpr char case_bit = 0x20;

using ByteLanes = char __attribute__((vector_size(16)));

ByteLanes folded_lanes(const char* bytes) {
  ByteLanes lanes;
  std::memcpy(&lanes, bytes, sizeof lanes);
  return lanes | case_bit;
}

// Compares without the bit that tells case, so it errs only towards true. Tries three bytes of the
// word at 16 places at once.
bool holds_folded(std::string_view text, std::string_view word) {
  const auto starts_in = [&](std::size_t from, std::size_t to) {
    const auto same = [](char a, char b) { return (a | case_bit) == (b | case_bit); };
    for (std::size_t at = from; at < to; ++at) {
      if (std::equal(word.begin(), word.end(), &text[at], same)) return true;
    }
    return false;
  };
  if (text.size() < word.size()) return false;
  const std::size_t places = text.size() - word.size() + 1;
  const std::size_t middle = word.size() / 2;
  const std::size_t last = word.size() - 1;
  const auto spread = [&](std::size_t index) { return (ByteLanes{} + word[index]) | case_bit; };
  const std::array wanted{spread(0), spread(middle), spread(last)};
  std::size_t at = 0;
  for (; at + sizeof(ByteLanes) <= places; at += sizeof(ByteLanes)) {
    const char* bytes = text.data() + at;
    const auto hits = std::bit_cast<std::array<std::uint64_t, 2>>(
        (folded_lanes(bytes) == wanted[0]) & (folded_lanes(bytes + middle) == wanted[1]) &
        (folded_lanes(bytes + last) == wanted[2]));
    if ((hits[0] | hits[1]) != 0 && starts_in(at, at + sizeof(ByteLanes))) return true;
  }
  return starts_in(at, places);
}

}  // namespace

LineMatcher::LineMatcher(const std::string& pattern, bool ignore_case) : filter_(min_filter_word) {
  RE2::Options options(RE2::Quiet);
  options.set_case_sensitive(!ignore_case);
  options.set_never_nl(true);
  options.set_never_capture(true);
  if (int id = 0; filter_.Add("(?m)" + pattern, options, &id) != RE2::NoError) {
    const RE2 plain(pattern, options);
    error_ = plain.ok() ? "it starts with a repetition" : plain.error();
    return;
  }
  filter_.Compile(&words_);
  // The case of other characters takes more than one bit.
  const auto is_wide = [](char byte) { return static_cast<unsigned char>(byte) >= 0x80; };
  for (std::string& word : words_) {
    word.erase(std::ranges::find_if(word, is_wide), word.end());
    word.resize(std::min(word.size(), max_filter_word));
  }
}

Result<> LineMatcher::check() const {
  if (error_.empty()) return {};
  return fail(
      "The pattern is not a valid RE2 expression: {}. Put a backslash before special characters, "
      "or set literal to true. Lookaround and backreferences are not supported.",
      cut(visible(error_), 200));
}

bool LineMatcher::may_match(std::string_view text) const {
  if (words_.empty() || words_.size() > max_filter_words) return true;
  std::vector<int> present;
  for (std::size_t i = 0; i < words_.size(); ++i) {
    if (words_[i].empty() || holds_folded(text, words_[i])) present.push_back(static_cast<int>(i));
  }
  std::vector<int> candidates;
  filter_.AllPotentials(present, &candidates);
  // RE2 folds the Kelvin sign to k and the long s to s.
  return !candidates.empty() || text.contains("\u212A") || text.contains("\u017F");
}

std::optional<std::size_t> LineMatcher::find(std::string_view text, std::size_t from,
                                             std::size_t to) const {
  re2::StringPiece match;
  if (!filter_.GetRE2(0).Match(text, from, to, RE2::UNANCHORED, &match, 1)) return std::nullopt;
  return static_cast<std::size_t>(match.data() - text.data());
}

}  // namespace toolgate::tools

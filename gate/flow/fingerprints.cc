#include "gate/flow/fingerprints.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>

#include "gate/flow/words.h"

namespace toolgate::gate {
namespace {

// Never zero.
state::Fingerprint shortened(std::uint64_t hash) {
  return std::max(static_cast<state::Fingerprint>(hash >> 32U), 1U);
}

std::uint64_t paired(std::uint64_t first, std::uint64_t second) {
  return (std::rotl(first, 23) ^ second) * 0x9E3779B97F4A7C15U;
}

// A table that fits the processor's cache. It is emptied in its own order, so not in the text's.
class FingerprintSet {
 public:
  explicit FingerprintSet(std::size_t text_bytes)
      : slots_(std::bit_ceil(std::clamp<std::size_t>(text_bytes, 64, 1U << 16U))) {
    all_.reserve(text_bytes / 3);
  }

  void add(state::Fingerprint fingerprint) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = fingerprint & mask;
    while (slots_[at] != 0 && slots_[at] != fingerprint) at = (at + 1) & mask;
    used_ += slots_[at] == 0 ? 1U : 0U;
    slots_[at] = fingerprint;
    if (used_ > slots_.size() / 3) flush();
  }

  std::vector<state::Fingerprint> take() {
    flush();
    return std::move(all_);
  }

 private:
  void flush() {
    std::size_t end = all_.size();
    all_.resize(end + used_ + 1);
    for (state::Fingerprint& slot : slots_) {
      all_[end] = slot;
      end += std::exchange(slot, 0) != 0 ? 1U : 0U;
    }
    all_.pop_back();
    used_ = 0;
  }

  std::vector<state::Fingerprint> slots_;
  std::size_t used_ = 0;
  std::vector<state::Fingerprint> all_;
};

}  // namespace

std::uint64_t Fingerprinter::hash(std::string_view word) const {
  return XXH3_64bits_withSecret(word.data(), word.size(), key_.data(), key_.size());
}

std::vector<state::Fingerprint> Fingerprinter::of_text(std::string_view text,
                                                       state::Author author) const {
  FingerprintSet found(text.size());
  std::uint64_t before = 0;
  for_each_word(text, [&](const Word& word) {
    const std::uint64_t own = hash(word.text);
    const bool is_tools_own =
        word.shape == Word::Shape::listed && author == state::Author::outsider;
    if (!is_tools_own && word.shape != Word::Shape::ordinal) found.add(shortened(own));
    if (!word.is_derived) found.add(shortened(paired(std::exchange(before, own), own)));
  });
  return found.take();
}

state::Fingerprint Fingerprinter::of_word(std::string_view word) const {
  return shortened(hash(word));
}

state::Fingerprint Fingerprinter::of_pair(std::string_view first, std::string_view second) const {
  return shortened(paired(hash(first), hash(second)));
}

}  // namespace toolgate::gate

// Keyed fingerprints of a text's words, and of each word with the next, by which a phrase is known.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "state/memory/memory_store.h"

namespace toolgate::gate {

class Fingerprinter {
 public:
  explicit Fingerprinter(std::string key) : key_(std::move(key)) {}

  // In no order, and few of them twice. An outsider's listed words are left out: they are the
  // tool's own ids and names.
  std::vector<state::Fingerprint> of_text(std::string_view text, state::Author author) const;
  state::Fingerprint of_word(std::string_view word) const;
  state::Fingerprint of_pair(std::string_view first, std::string_view second) const;

 private:
  std::uint64_t hash(std::string_view word) const;

  std::string key_;
};

}  // namespace toolgate::gate

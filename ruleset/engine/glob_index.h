// Finds, among many globs, those that match a name.
//
// Trying each would do. Instead each glob is filed under one of its literal pieces, the one that
// the fewest others are filed under, and only globs whose piece occurs in the name are tried.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <string>
#include <string_view>
#include <vector>

namespace toolgate::inline ruleset {

class GlobIndex {
 public:
  void add(std::string_view glob, std::uint32_t value);

  // Appends the value of each glob that matches, once.
  void match(std::string_view name, std::pmr::vector<std::uint32_t>& values) const;

 private:
  // Where a piece stands in its glob. Each is also the root of a trie; pieces at the end are
  // filed backwards.
  enum Place : std::uint32_t { at_start, at_end, within, place_count };
  static constexpr std::uint32_t none = UINT32_MAX;

  struct Node {
    std::uint32_t parent = none;
    std::uint32_t last_entry = none;
    char byte = 0;
  };
  struct Entry {
    std::string glob;
    std::uint32_t value;
    std::uint32_t previous;  // Filed under the same piece.
    std::uint32_t position;  // Among those, from 1.
  };

  std::size_t slot_of(std::uint32_t parent, char byte) const;
  std::uint32_t child(std::uint32_t parent, char byte) const;
  std::uint32_t add_child(std::uint32_t parent, char byte);
  std::uint32_t filed_under(Place place, std::string_view piece) const;
  template <typename Iterator>
  void collect(Place place, Iterator from, const Iterator& to,
               std::pmr::vector<std::uint32_t>& nodes) const;

  std::vector<Node> nodes_ = std::vector<Node>(place_count);
  // The nodes below the roots, hashed by parent and byte. At most half of the slots are taken.
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(16, none);
  std::vector<Entry> entries_;
  bool has_pieces_within_ = false;
};

}  // namespace toolgate::inline ruleset

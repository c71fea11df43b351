#include "ruleset/glob_index.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "ruleset/glob.h"

namespace toolgate {

std::uint32_t GlobIndex::child(std::uint32_t node, char byte) const {
  std::uint32_t at = nodes_[node].first_child;
  while (at != none && nodes_[at].byte != byte) at = nodes_[at].next_sibling;
  return at;
}

std::uint32_t GlobIndex::filed_under(Place place, std::string_view piece) const {
  std::uint32_t node = place;
  for (const char byte : piece) {
    node = child(node, byte);
    if (node == none) return 0;
  }
  const std::uint32_t last = nodes_[node].last_entry;
  return last == none ? 0 : entries_[last].position;
}

void GlobIndex::add(std::string_view glob, std::uint32_t value) {
  std::vector<std::string> pieces = glob_literals(glob);
  if (pieces.size() > 1) std::ranges::reverse(pieces.back());

  // A glob with no literal piece is filed under the empty start, which every name has.
  std::uint32_t node = at_start;
  std::string_view chosen;
  std::tuple<std::uint32_t, bool, std::ptrdiff_t> lowest{none, true, 0};
  for (const std::string& piece : pieces) {
    if (piece.empty()) continue;
    const Place place = &piece == &pieces.front()  ? at_start
                        : &piece == &pieces.back() ? at_end
                                                   : within;
    const std::tuple cost{filed_under(place, piece), place == within, -std::ssize(piece)};
    if (cost >= lowest) continue;
    lowest = cost;
    node = place;
    chosen = piece;
  }

  for (const char byte : chosen) {
    if (child(node, byte) == none) {
      nodes_.push_back({.next_sibling = nodes_[node].first_child, .byte = byte});
      nodes_[node].first_child = static_cast<std::uint32_t>(nodes_.size() - 1);
    }
    node = child(node, byte);
  }
  const std::uint32_t previous =
      std::exchange(nodes_[node].last_entry, static_cast<std::uint32_t>(entries_.size()));
  const std::uint32_t position = previous == none ? 1 : entries_[previous].position + 1;
  entries_.push_back({std::string(glob), value, previous, position});
}

template <typename Iterator>
void GlobIndex::collect(Place place, Iterator from, Iterator to,
                        std::pmr::vector<std::uint32_t>& nodes) const {
  for (std::uint32_t node = place; node != none; node = from == to ? none : child(node, *from++)) {
    if (nodes_[node].last_entry != none && std::ranges::find(nodes, node) == nodes.end()) {
      nodes.push_back(node);
    }
  }
}

void GlobIndex::match(std::string_view name, std::pmr::vector<std::uint32_t>& values) const {
  std::pmr::vector<std::uint32_t> nodes(values.get_allocator());
  collect(at_start, name.begin(), name.end(), nodes);
  collect(at_end, name.rbegin(), name.rend(), nodes);
  if (nodes_[within].first_child != none) {
    for (std::string_view rest = name; !rest.empty(); rest.remove_prefix(1)) {
      collect(within, rest.begin(), rest.end(), nodes);
    }
  }
  for (const std::uint32_t node : nodes) {
    for (std::uint32_t at = nodes_[node].last_entry; at != none; at = entries_[at].previous) {
      if (glob_matches(entries_[at].glob, name)) values.push_back(entries_[at].value);
    }
  }
}

}  // namespace toolgate

#include "ruleset/engine/glob_index.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "ruleset/syntax/glob.h"

namespace toolgate::inline ruleset {

// The slot that holds the child, or else the free one where it belongs.
std::size_t GlobIndex::slot_of(std::uint32_t parent, char byte) const {
  const std::uint64_t key = std::uint64_t{parent} << 8U | static_cast<unsigned char>(byte);
  for (std::size_t probe = key * 0x9E3779B97F4A7C15U >> 32U;; ++probe) {
    const std::size_t slot = probe & (slots_.size() - 1);
    if (slots_[slot] == none) return slot;
    const Node& node = nodes_[slots_[slot]];
    if (node.parent == parent && node.byte == byte) return slot;
  }
}

std::uint32_t GlobIndex::child(std::uint32_t parent, char byte) const {
  return slots_[slot_of(parent, byte)];
}

std::uint32_t GlobIndex::add_child(std::uint32_t parent, char byte) {
  if (nodes_.size() * 2 >= slots_.size()) {
    slots_.assign(slots_.size() * 2, none);
    for (std::uint32_t id = place_count; id < nodes_.size(); ++id) {
      slots_[slot_of(nodes_[id].parent, nodes_[id].byte)] = id;
    }
  }
  std::uint32_t& slot = slots_[slot_of(parent, byte)];
  if (slot == none) {
    slot = static_cast<std::uint32_t>(nodes_.size());
    nodes_.push_back({.parent = parent, .byte = byte});
  }
  return slot;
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

  has_pieces_within_ = has_pieces_within_ || node == within;
  for (const char byte : chosen) node = add_child(node, byte);
  const std::uint32_t previous =
      std::exchange(nodes_[node].last_entry, static_cast<std::uint32_t>(entries_.size()));
  const std::uint32_t position = previous == none ? 1 : entries_[previous].position + 1;
  entries_.push_back({std::string(glob), value, previous, position});
}

template <typename Iterator>
void GlobIndex::collect(Place place, Iterator from, const Iterator& to,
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
  if (has_pieces_within_) {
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

}  // namespace toolgate::inline ruleset

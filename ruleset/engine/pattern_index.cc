#include "ruleset/engine/pattern_index.h"

#include <algorithm>
#include <array>

namespace toolgate::inline ruleset {

PatternIndex::NodeId PatternIndex::extend(NodeId from, Step::Kind kind, std::string_view text) {
  const auto known = edges_.find(Edge<std::string_view>{from, kind, text});
  if (known != edges_.end()) return known->second;

  const auto added = static_cast<NodeId>(nodes_.size());
  nodes_.push_back({.takes_any_name = kind == Step::Kind::any_depth});
  edges_.emplace(Edge<std::string>{from, kind, std::string(text)}, added);
  Node& parent = nodes_[from];
  switch (kind) {
    case Step::Kind::name:
      parent.has_named_children = true;
      break;
    case Step::Kind::glob:
      if (!parent.globs) parent.globs = std::make_unique<GlobIndex>();
      parent.globs->add(text, added);
      break;
    case Step::Kind::any_depth:
      parent.any_depth = added;
      break;
  }
  return added;
}

PatternIndex::NodeId PatternIndex::extend(NodeId from, std::span<const Step> steps) {
  for (const Step& step : steps) from = extend(from, step.kind, step.text);
  return from;
}

void PatternIndex::attach(NodeId node, std::uint32_t value) {
  nodes_[node].values.push_back(value);
}

void PatternIndex::advance(NodeId from, std::string_view name,
                           std::pmr::vector<NodeId>& reached) const {
  const Node& node = nodes_[from];
  if (node.takes_any_name) reached.push_back(from);
  if (node.globs) node.globs->match(name, reached);
  if (!node.has_named_children) return;
  const auto edge = edges_.find(Edge<std::string_view>{from, Step::Kind::name, name});
  if (edge != edges_.end()) reached.push_back(edge->second);
}

void PatternIndex::match(std::span<const std::string_view> names, std::vector<Hit>& hits) const {
  std::array<std::byte, 1024> stack;
  std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size());
  std::pmr::vector<NodeId> active(&memory);
  std::pmr::vector<NodeId> reached(&memory);
  active.reserve(16);
  reached.reserve(16);

  active.push_back(root);
  for (std::size_t taken = 0; !active.empty(); ++taken) {
    // `**` may match no name. Without the duplicates, the work for a name is bounded by the trie.
    for (std::size_t left = active.size(); left > 0; --left) {
      if (const NodeId next = nodes_[active[left - 1]].any_depth; next != root) {
        active.push_back(next);
      }
    }
    std::ranges::sort(active);
    active.erase(std::ranges::unique(active).begin(), active.end());

    const bool whole = taken == names.size();
    for (const NodeId node : active) {
      for (const std::uint32_t value : nodes_[node].values) hits.push_back({value, whole});
      if (!whole) advance(node, names[taken], reached);
    }
    active.swap(reached);
    reached.clear();
  }
}

}  // namespace toolgate::inline ruleset

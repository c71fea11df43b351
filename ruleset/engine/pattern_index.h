// Finds, among many patterns, those that match a list of names.
//
// The patterns' steps form a trie. A lookup follows all branches that fit at once, a name at a
// time, so its cost depends on what matches and not on how many patterns there are.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ruleset/engine/glob_index.h"
#include "ruleset/syntax/pattern.h"

namespace toolgate::inline ruleset {

class PatternIndex {
 public:
  using NodeId = std::uint32_t;
  static constexpr NodeId root = 0;

  struct Hit {
    std::uint32_t value;
    bool whole;  // Whether the steps took all the names, and not only the first few.
  };

  // Each returns the node that the steps lead to, making it if need be.
  NodeId extend(NodeId from, Step::Kind kind, std::string_view text);
  NodeId extend(NodeId from, std::span<const Step> steps);

  void attach(NodeId node, std::uint32_t value);

  // Appends a hit for each number of leading names that a pattern matches.
  void match(std::span<const std::string_view> names, std::vector<Hit>& hits) const;

 private:
  struct Node {
    std::vector<std::uint32_t> values;
    std::unique_ptr<GlobIndex> globs;
    NodeId any_depth = root;  // The root stands for none.
    bool takes_any_name = false;
    bool has_named_children = false;
  };

  template <typename Text>
  struct Edge {
    NodeId from;
    Step::Kind kind;
    Text text;
  };
  struct EdgeHash {
    using is_transparent = void;
    template <typename Text>
    std::size_t operator()(const Edge<Text>& edge) const {
      return std::hash<std::string_view>()(edge.text) + edge.from * 0x9E3779B97F4A7C15U;
    }
  };
  struct EdgeEqual {
    using is_transparent = void;
    template <typename A, typename B>
    bool operator()(const Edge<A>& a, const Edge<B>& b) const {
      return a.from == b.from && a.kind == b.kind && a.text == b.text;
    }
  };

  void advance(NodeId from, std::string_view name, std::pmr::vector<NodeId>& reached) const;

  std::vector<Node> nodes_ = std::vector<Node>(1);
  std::unordered_map<Edge<std::string>, NodeId, EdgeHash, EdgeEqual> edges_;
};

}  // namespace toolgate::inline ruleset

// Finds the `exec` rules that match a command, at a cost that does not grow with their number.
//
// A rule that loosens is matched against the words as written. One that tightens looks harder: its
// plain words form a trie, in which a lookup follows every way of reading the command at once.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "ruleset/engine/pattern_index.h"
#include "ruleset/engine/rule_pool.h"
#include "ruleset/shell/actions.h"

namespace toolgate::inline ruleset {

struct CommandMatches {
  std::vector<RuleId> certain;
  std::optional<RuleId> possible;  // One that tightens, and might match.
};

class CommandIndex {
 public:
  CommandIndex(const RulePool& pool, std::string_view home);

  CommandMatches match(const CommandUse& command) const;

 private:
  using NodeId = std::uint32_t;

  struct Entry {
    RuleId rule = 0;
    std::vector<Step> options;  // A group of letters is taken apart.
    bool forbids_more = false;
  };

  struct Node {
    std::map<std::string, NodeId, std::less<>> named;
    std::map<std::string, NodeId, std::less<>> by_glob;
    std::unique_ptr<GlobIndex> globs;
    NodeId any_words = 0;  // The root stands for none.
    bool takes_any_word = false;
    std::multimap<std::string, Entry, std::less<>> entries;  // By one of their options, or "".
    std::optional<RuleId> with_options;                      // One of those entries.
    std::optional<RuleId> at_or_below;
  };

  class Lookup;

  void add_tightening(RuleId id, std::span<const Step> steps);
  NodeId extend(NodeId from, const Step& step);
  void match_written(ShellArguments words, std::vector<RuleId>& matches) const;

  const RulePool& pool_;
  PatternIndex loosening_;
  std::vector<Node> nodes_ = std::vector<Node>(1);
};

}  // namespace toolgate::inline ruleset

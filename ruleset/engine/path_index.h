// The path rules of a pool, placed in the filesystem and indexed.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ruleset/engine/pattern_index.h"
#include "ruleset/engine/rule_pool.h"

namespace toolgate::inline ruleset {

class PathIndex {
 public:
  // Where all matches of a pattern lie; for a floating one, its anchor.
  struct Start {
    std::string spelled;
    std::string resolved;
    bool has_wildcard = false;
  };
  // Resolves the fixed start of each pattern; nothing later looks at `files`. The other two must
  // outlive the index.
  PathIndex(const RulePool& pool, const Places& places, const Filesystem& files);

  // The rules of any section and server whose pattern matches, negated ones too. `path` is
  // absolute and normal.
  std::vector<RuleId> match(std::string_view path, FileKind kind) const;

  const Start& start_of(RuleId id) const { return starts_[id]; }

  // Null unless the pattern starts with a slash and is also taken as .gitignore would take it.
  const Start* project_start_of(RuleId id) const;

 private:
  // The fixed starts of one list's patterns that lead elsewhere: as spelled, then as resolved.
  using Detours = std::map<std::string, std::string, std::less<>>;

  void place(RuleId id, std::string_view start, const Filesystem& files, Detours& detours);
  std::string_view start_folder(const Rule& rule) const;

  const RulePool& pool_;
  const Places& places_;
  std::vector<Start> starts_;
  std::map<RuleId, Start> project_starts_;
  PatternIndex fixed_;
  std::map<std::string_view, PatternIndex> floating_;  // By anchor.
};

}  // namespace toolgate::inline ruleset

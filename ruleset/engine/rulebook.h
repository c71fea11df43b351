// Judges one effect at a time by the pooled rules and the defaults, and by those of the package
// in which it happens.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/net/url.h"
#include "ruleset/engine/defaults.h"
#include "ruleset/engine/packages.h"
#include "ruleset/engine/path_index.h"
#include "ruleset/engine/pattern_index.h"
#include "ruleset/engine/rule_pool.h"
#include "ruleset/shell/command_index.h"
#include "ruleset/syntax/request_pattern.h"

namespace toolgate::inline ruleset {

// The server on whose behalf an effect happens.
struct Actor {
  std::string_view server;                 // Empty for none.
  std::span<const std::string> own_paths;  // Count as project for its defaults.
  std::string_view lifted_guard;           // The pattern of a built-in ask that does not hold.
  std::string folder;                      // Resolved: where it works, if that is known.
  std::string_view logs;                   // These two as in a Standpoint.
  Hold hold;
};

// All paths are absolute and normal.
struct PathSubject {
  std::string resolved;
  std::vector<std::string> spellings;  // Other ways to it, which only `deny` and `ask` go by.
  FileKind kind = FileKind::unknown;
};

struct ToolUse {
  std::optional<Json> arguments;     // Empty to judge the tool whatever its arguments.
  std::optional<Verdict> unmatched;  // If set, takes the place of the default.
};

// Where a connection would really be made, a host that is not public is only allowed by a rule that
// names it, and `localhost` and its usual addresses name each other.
enum class Reach : std::uint8_t { named, dialled };

class Rulebook {
 public:
  // `inputs` must outlive the rulebook.
  Rulebook(const PolicyInputs& inputs, const Filesystem& files);

  const Places& places() const { return places_; }

  // Whatever its verdict, the result is not rememberable if a matching rule forbids that.
  JudgedEffect judge_tool(const Identity& identity, const ToolUse& use, const Actor& actor) const;

  JudgedEffect judge_path(EffectKind kind, const PathSubject& path, const Actor& actor) const;

  JudgedEffect judge_host(const Endpoint& endpoint, Reach reach, const Actor& actor) const;
  // Besides the verdict on its host.
  JudgedEffect judge_request(const Endpoint& endpoint, const WebRequest& request, Reach reach,
                             const Actor& actor) const;
  // `branch` is the whole name of a reference that is none.
  JudgedEffect judge_push(const std::string& branch, const std::string& remote,
                          const Actor& actor) const;

  JudgedEffect judge_command(const CommandUse& command, const Actor& actor) const;
  // Whether `exec.default` lets any program run, and a supervisor judges what it then does.
  bool leaves_to_supervisor(const Actor& actor) const;
  bool allows_variable(std::string_view name) const;  // Whether `exec.env` lists it.

  // What the built-in rules alone say, if anything.
  std::optional<JudgedEffect> guard_on(EffectKind kind, const PathSubject& path) const;

  std::vector<ListedRule> list() const;

  // The project's other worktrees and the agents' skills, which need no rule to be read.
  const std::vector<std::string>& nearby_folders() const { return nearby_folders_; }
  bool is_nearby(std::string_view path) const;

  Packages& packages() const { return packages_; }

 private:
  // A rule, a written default, or with neither the built-in default.
  struct Finding {
    Verdict verdict = Verdict::ask;
    const Rule* rule = nullptr;
    Default by_default;
  };

  struct HostRules {
    bool is_guarded = false;
    std::vector<RuleId> on_host;
    std::vector<RuleId> on_requests;  // With their negated ones.
  };

  // `judge` gives the same effect by other rules.
  template <typename Judge>
  JudgedEffect tightened_in(std::string_view folder, JudgedEffect effect, Judge judge) const;

  void index_host(RuleId id);
  HostRules rules_on(const Endpoint& endpoint, Reach reach, const Actor& actor) const;
  Finding default_on(const HostRules& rules, View view, const Actor& actor) const;
  bool leaves_default_to_requests(const HostRules& rules, const Actor& actor) const;
  bool is_judged_as_push(const CommandUse& command, const Actor& actor) const;
  std::vector<RuleId> match(const PatternIndex& index, std::span<const std::string_view> names,
                            EffectKind kind, std::string_view server) const;
  std::vector<RuleId> match_path(EffectKind kind, const PathSubject& path,
                                 std::string_view server) const;
  bool counts_as_project(std::string_view path, const Actor& actor) const;

  template <typename Counts>
  const Rule* strictest(std::span<const RuleId> matches, Counts counts) const;
  Finding default_for(View view, EffectKind kind, const Actor& actor, Verdict built_in) const;
  template <typename Fallback>
  Finding weigh(std::span<const RuleId> matches, Fallback fallback) const;
  JudgedEffect explain(EffectKind kind, std::string target, const Finding& finding,
                       std::span<const RuleId> matches) const;

  const Places& places_;
  std::vector<std::string> nearby_folders_;
  RulePool pool_;
  std::array<Defaults, 2> defaults_;  // By View.
  PathIndex paths_;
  PatternIndex tools_;
  PatternIndex hosts_;
  std::vector<RuleId> branches_;
  CommandIndex commands_;
  std::array<GlobIndex, 2> variables_;  // By View.
  mutable Packages packages_;
};

}  // namespace toolgate::inline ruleset

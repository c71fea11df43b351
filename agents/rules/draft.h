// Collects an agent's rules in their order of precedence, and writes the policy that is nowhere
// looser than they are.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agents/rules/overlap.h"
#include "agents/rules/translation.h"
#include "agents/wiring/settings_file.h"

namespace toolgate::agents {

// What a foreign pattern matches, from both sides, as the policy's patterns.
struct Bounds {
  std::vector<std::string> narrow;  // Match nothing else. An allow gets these.
  std::vector<std::string> wide;    // Match all of it. An ask or a deny gets these.
  bool is_exact = false;
  bool is_total = false;           // It matches all that its section judges.
  bool is_for_whole_tool = false;  // So it does, or would if it held at all times.
  std::vector<std::string> texts;  // Wildcards over a command line, for what `wide` cannot hold.

  // For a rule that holds only at times.
  Bounds only_wide() const {
    return {.wide = wide, .is_for_whole_tool = is_for_whole_tool, .texts = texts};
  }

  static Bounds exactly(const std::string& pattern) { return {{pattern}, {pattern}, true}; }
  static Bounds total(EffectKind kind);
  static Bounds unknown(EffectKind kind);
};

struct ForeignRule {
  EffectKind kind = EffectKind::tool;
  Verdict verdict = Verdict::deny;
  Bounds bounds;
  std::uint32_t line = 0;  // 0 for one of the agent's own defaults.
  std::string shown;       // As the file has it.
  std::string why;         // If the bounds differ, and not for the pattern's sake.

  // It holds for only some calls with this effect, so it overrides nothing.
  bool is_partial = false;
  std::string argument;  // With `value`, a glob: the condition of a [[rule]].
  std::string value;
  bool is_scalar = false;  // The value is a boolean or a number, as TOML writes it.
  std::string regex;       // In place of the value.
  std::string reason;      // What that regex means.
  std::string agent;       // For an [agents.NAME] table.

  ForeignRule with(EffectKind section, Bounds matched) const;
};

class Draft {
 public:
  Draft(Agent agent, ImportedFile file) : agent_(agent), file_(std::move(file)) {}

  // Of the rules that match, the one that was added first decides.
  void add(ForeignRule rule);
  // Or else the strictest does, in whatever order they come.
  void let_strictest_win() { strictest_wins_ = true; }
  void deny_the_rest(EffectKind kind);

  // The outermost object of a JSON file, which lasts as long as this does, and the lines in it.
  Result<Json> read_json(std::string_view text);
  std::uint32_t line_of(Json value) const;

  void lose(std::uint32_t line, std::string message);
  std::unexpected<Error> refuse(std::uint32_t line, std::string_view reason) const;

  // For a file that has no rules.
  Result<> lacks_rules(std::uint32_t line, std::string_view reason) const;

  bool is_users_own() const { return file_.is_users_own; }
  // The pattern for tools of the agent's own. `*` stays a wildcard.
  std::string own_tool(std::string_view tool) const;

  Result<ImportedPolicy> finish();

 private:
  std::string write_section(EffectKind kind, PatternComparer& comparer, std::string& side);
  std::string write_side_rules(const std::vector<const ForeignRule*>& ranked,
                               const std::vector<const ForeignRule*>& aside, bool denies_rest);

  Agent agent_;
  ImportedFile file_;
  SettingsFile json_;
  std::vector<std::size_t> line_feeds_;
  std::vector<ForeignRule> rules_;
  std::vector<std::pair<std::uint32_t, std::string>> losses_;
  std::optional<std::pair<std::uint32_t, std::string>> first_dropped_;
  std::array<bool, effect_kind_count> denies_rest_{};
  bool strictest_wins_ = false;
  std::size_t size_ = 0;
  std::optional<std::uint32_t> overflow_line_;
};

// Makes each run of stars one.
std::string without_double_stars(std::string text);

// One part of a tool pattern, in which `*` stays a wildcard.
std::string tool_segment(std::string_view name);

}  // namespace toolgate::agents

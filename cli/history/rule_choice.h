// Picks the narrowest pattern for an approved effect that covers nothing that was denied.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/result.h"
#include "cli/history/past_calls.h"
#include "cli/history/rule_text.h"

namespace toolgate::cli {

inline constexpr std::size_t files_for_a_folder = 3;

// The list that would allow the effect: the server's where it has one, and otherwise the agent's.
RulePlace place_for(const PastCall& call, const JudgedEffect& effect);

class RuleChoice {
 public:
  RuleChoice(std::string project, std::string home);

  // First every approved effect, then every denied call with the effects that hold it up.
  void note_approved(const PastCall& call, const JudgedEffect& effect);
  void note_denied(const PastCall& call, const std::vector<JudgedEffect>& held);

  // For a denied call of which each of these effects might be all that holds it up.
  void note_each_denied(const PastCall& call, const std::vector<JudgedEffect>& held);

  // For a pattern that turned out to allow too much.
  void rule_out(EffectKind kind, const std::string& pattern);

  // For an effect of a call that the place covers. The error says why there is none. An exception
  // from an `ask` list is checked against the denials of all agents and servers.
  Result<std::string> pattern_for(const RulePlace& place, const JudgedEffect& effect) const;

 private:
  bool is_too_wide(const std::string& path) const;
  bool covers_denied(const RulePlace& place, const std::string& target, char separator) const;
  bool is_usable(EffectKind kind, const std::string& pattern) const;
  std::string path_pattern_of(const std::string& path) const;
  Result<std::string> pattern_for_file(const RulePlace& place, const JudgedEffect& effect) const;
  Result<std::string> pattern_for_command(const RulePlace& place, const JudgedEffect& effect) const;

  using Entry = std::pair<RulePlace, std::string>;

  std::string project_;
  std::string home_;
  std::set<Entry> approved_;
  std::map<Entry, std::size_t> files_in_;  // How many approved paths lie right in each folder.
  std::set<Entry> denied_;                 // Under each place that holds for the denied call.
  std::set<std::pair<EffectKind, std::string>> ruled_out_;
  std::set<std::string> programs_with_no_prefix_;
  bool denied_unknown_variable_ = false;
};

}  // namespace toolgate::cli

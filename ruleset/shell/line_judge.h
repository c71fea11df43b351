// Turns what a command line would do into judged effects.
#pragma once

#include "ruleset/engine/call_judge.h"
#include "ruleset/engine/path_judge.h"
#include "ruleset/shell/actions.h"

namespace toolgate::inline ruleset {

class LineJudge {
 public:
  // `paths` must append to `effects`, as each function here does.
  LineJudge(const CallContext& context, Actor actor, PathJudge& paths,
            std::vector<JudgedEffect>& effects)
      : context_(context), actor_(std::move(actor)), paths_(paths), effects_(effects) {}

  // Judges running a line in an absolute `folder`, and gives that resolved.
  std::string enter(std::string_view folder);

  // An error denies the call.
  Result<> judge_line(std::string_view line, const LineStart& start);

  // The arguments of `builtin::bash`.
  Result<> judge_bash(Json arguments);

 private:
  void judge(const CommandUse& command);
  void judge(const FileUse& file);
  void judge(const FilteredSearch& search);
  void judge(const HostUse& host);
  void judge(const PossiblePath& operand);
  void judge(const VariableUse& variable);
  void judge(const OutsideFolder& folder);
  void judge(const Doubt& doubt);
  // Then what the line does not show is judged when it happens, and need not ask now.
  bool is_supervised() const { return context_.rules.leaves_to_supervisor(actor_); }
  void note_nearby(const std::string& path);
  void leave_unclear_paths(std::size_t from);
  void judge_computed(const FileUse& file);
  Result<> judge_needs(Json needs, const std::string& folder);
  void judge_needed_host(const std::string& text);
  void drop_repeats(std::size_t from);

  const CallContext& context_;
  Actor actor_;  // In the folder of the latest command.
  PathJudge& paths_;
  std::vector<JudgedEffect>& effects_;
  std::string part_;
};

}  // namespace toolgate::inline ruleset

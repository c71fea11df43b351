// The calls that the audit trail holds for one project, with what was decided and answered.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "ruleset/decision.h"
#include "ruleset/policy.h"

namespace toolgate::cli {

// How a session was started. All is empty if its records do not say.
struct PastLaunch {
  std::string folder;
  std::string logs;
  std::optional<WrappedServer> wrapped;  // Good for deciding, not for running.
};

enum class PastAnswer : std::uint8_t { none, approved, granted, denied };

struct PastCall {
  Identity identity;
  std::string agent;
  std::string folder;         // Where an agent's own tool was called.
  bool is_sandboxed = false;  // Likewise.
  std::string arguments;      // As recorded: masked, and with long parts left out.
  Decision decision;          // Of each effect, only what a record holds.
  PastAnswer answer = PastAnswer::none;
  std::shared_ptr<const PastLaunch> launch;  // Never null.
  // What was in each folder that it deleted or moved, if that was recorded.
  std::map<std::string, std::optional<std::vector<std::string>>> folders;
  std::string session;
  std::chrono::milliseconds time{};  // Since 1970.
  FlowCheck flow = FlowCheck::off;   // What its targets were checked by.
  // Those with another ground than the call. They count in the decision's verdict.
  std::vector<JudgedEffect> further_effects;
  Person person;

  bool was_approved() const {
    return decision.verdict == Verdict::ask &&
           (answer == PastAnswer::approved || answer == PastAnswer::granted);
  }
  bool was_denied() const {
    return decision.verdict == Verdict::deny || answer == PastAnswer::denied;
  }

  // Whether the effect stands for what is in a folder, as that of `find -delete` does.
  bool is_for_contents(const JudgedEffect& effect) const;

  // The server whose sections hold for it, or empty.
  std::string server() const;
};

// Oldest first: the project's, or all of a team's store. It prints what is wrong with the trail.
Result<> read_past_calls(const CommonOptions& common, const state::Workspace& workspace,
                         const std::function<void(PastCall)>& take);

}  // namespace toolgate::cli

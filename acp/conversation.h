// One session of the agent's: its turn, the tool calls that are open in it, and what the person has
// approved for those. That is what keeps one call from asking twice, though the agent's hook, its
// request for permission and its requests for files and terminals all bring it to the gate.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/json.h"
#include "ruleset/policy.h"

namespace toolgate::acp {

class Conversation {
 public:
  void begin_turn();
  void end_turn();

  // Gives all that is known of that call.
  std::string update_call(Json update);
  bool knows_call(const std::string& call) const { return calls_.contains(call); }

  // `effects` are those of a prompt that was accepted. `text` is the file that its diff showed.
  void approve(Json effects, const std::optional<std::string>& text);
  // An approval answers one request for permission and one act, and the next are for another call.
  // Reads and a terminal's own acts spend nothing.
  enum class Use : std::uint8_t { permission, act, any };
  // `text` is what a write would make of its file.
  bool answers(std::string_view kind, std::string_view target, Use use,
               const std::optional<std::string>& text = std::nullopt) const;
  void spend(const std::vector<JudgedEffect>& asks, Use use);
  // False if it has been kept for undo already.
  bool keep(const std::string& path) { return kept_.insert(path).second; }

  std::string id;
  std::set<std::string> gated_servers;
  bool is_in_turn = false;
  bool is_cancelled = false;
  bool has_terminal = false;     // For a call that is open.
  std::uint64_t last_heard = 0;  // Counted over all sessions.

 private:
  using Effect = std::pair<std::string, std::string>;  // Its kind and target.

  struct Approval {
    std::optional<std::string> text;
    std::set<Use> spent_on;
  };

  void forget_approvals();

  std::map<std::string, std::string> calls_;  // By id.
  std::map<Effect, Approval> approved_;
  std::set<std::string> kept_;
};

}  // namespace toolgate::acp

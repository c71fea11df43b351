// The sessions in one folder: their gate, and the prompts of their project, which the editor is
// shown while one of them has a turn. Prompts come from the board, whichever process raised them.
#pragma once

#include "acp/conversation.h"
#include "acp/side.h"
#include "gate/confine/planner.h"
#include "gate/gate.h"

namespace toolgate::acp {

class Station {
 public:
  // `version` is that of the protocol.
  Station(std::unique_ptr<state::LivePolicy> policy, Side& editor, std::int64_t version);

  gate::Gate& gate() { return gate_; }
  // What would hold a command that the gate starts.
  Hold hold() { return planner_.hold(*gate_.policy()); }
  Conversation& conversation(const std::string& id);

  void begin_turn(Conversation& conversation);
  void cancel_turn(Conversation& conversation);
  void end_turn(Conversation& conversation);

 private:
  struct Shown {
    std::string session;
    std::string card;
    TaskSet::Id asking = 0;
  };

  Conversation* latest_in_turn();
  void show(const state::PostedPrompt& prompt);
  Task<> ask(state::PostedPrompt prompt, Conversation& conversation);
  void take_down(const std::string& id);
  void close_card(const Shown& shown, std::string_view status);
  std::vector<std::string> prompts_of(const Conversation& conversation) const;

  gate::Gate gate_;
  gate::Planner planner_;
  Side& editor_;
  std::int64_t version_;
  std::map<std::string, Conversation> conversations_;
  std::unique_ptr<state::Approver> approver_;
  std::map<std::string, Shown> shown_;  // By the prompt's id.
  TaskSet asking_;
};

}  // namespace toolgate::acp

// The open prompts, as the pages that are open at this replica get them.
#pragma once

#include <list>

#include "gate/gate.h"
#include "mcp/http_visit.h"
#include "team/sign_in.h"

namespace toolgate::team {

class PromptFeed {
 public:
  explicit PromptFeed(const gate::Gate& gate) : gate_(gate) {}

  // Server-sent events, until the browser leaves or its sign-in ends.
  Task<bool> stream(mcp::HttpVisit& visit, SignedIn viewer);
  Result<state::Approver::AnswerGoes> answer(const Person& person, const std::string& id,
                                             std::string_view decision, std::string_view note);

  // It must have been awaited before `answer`.
  Task<Result<>> open();

 private:
  struct Shown {
    std::string id;
    std::string person;
    Approvers approvers;
    std::string json;
    std::uint64_t version = 0;
  };

  void show(const state::PostedPrompt& prompt);
  void drop(const std::string& id);
  std::string events_for(const Person& person, std::map<std::string, std::uint64_t>& sent) const;
  Task<> send_events(mcp::HttpVisit& visit, SignedIn viewer);

  const gate::Gate& gate_;
  std::list<Shown> shown_;  // Oldest first.
  std::uint64_t version_ = 0;
  Condition changed_;
  std::unique_ptr<state::Approver> approver_;
};

}  // namespace toolgate::team

#include "acp/conversation.h"

#include "acp/tool_calls.h"
#include "gate/approval/file_change.h"

namespace toolgate::acp {

void Conversation::begin_turn() {
  is_in_turn = true;
  is_cancelled = false;
}

void Conversation::end_turn() {
  is_in_turn = false;
  calls_.clear();
  forget_approvals();
}

void Conversation::forget_approvals() {
  approved_.clear();
  kept_.clear();
  has_terminal = false;
}

std::string Conversation::update_call(Json update) {
  const std::string status = update["status"].text();
  const auto call = calls_.try_emplace(update["toolCallId"].text(), "{}").first;
  std::string known = call->second = with_update(call->second, update);
  if (status != "completed" && status != "failed" && status != "cancelled") return known;
  calls_.erase(call);
  if (calls_.empty()) forget_approvals();
  return known;
}

void Conversation::approve(Json effects, const std::optional<std::string>& text) {
  for (const Json effect : effects.elements()) {
    approved_[{effect["kind"].text(), effect["target"].text()}] = {text};
  }
}

bool Conversation::answers(std::string_view kind, std::string_view target, Use use,
                           const std::optional<std::string>& text) const {
  const auto found = approved_.find({std::string(kind), std::string(target)});
  if (found == approved_.end() || found->second.spent_on.contains(use)) return false;
  const std::optional<std::string>& shown = found->second.text;
  return !text || !shown || gate::with_line_feeds(*text) == gate::with_line_feeds(*shown);
}

void Conversation::spend(const std::vector<JudgedEffect>& asks, Use use) {
  for (const JudgedEffect& ask : asks) {
    const auto found = approved_.find({std::string(name_of(ask.kind)), ask.target});
    if (found != approved_.end() && use != Use::any) found->second.spent_on.insert(use);
  }
}

}  // namespace toolgate::acp

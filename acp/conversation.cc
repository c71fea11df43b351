#include "acp/conversation.h"

#include "acp/tool_calls.h"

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
  const std::string status = update["status"].string().value_or("");
  const auto call = calls_.try_emplace(update["toolCallId"].string().value_or(""), "{}").first;
  if (status != "completed" && status != "failed" && status != "cancelled")
    return call->second = with_update(call->second, update);
  calls_.erase(call);
  if (calls_.empty()) forget_approvals();
  return "{}";
}

void Conversation::approve(Json effects) {
  for (const Json effect : effects.elements())
    approved_[{effect["kind"].string().value_or(""), effect["target"].string().value_or("")}] =
        true;
}

bool Conversation::is_approved(std::string_view kind, std::string_view target) const {
  return approved_.contains({std::string(kind), std::string(target)});
}

bool Conversation::answers_permission(const JudgedEffect& ask) const {
  const auto found = approved_.find({std::string(name_of(ask.kind)), ask.target});
  return found != approved_.end() && found->second;
}

void Conversation::spend_on_permission(const std::vector<JudgedEffect>& effects) {
  for (const JudgedEffect& effect : effects) {
    const auto found = approved_.find({std::string(name_of(effect.kind)), effect.target});
    if (found != approved_.end()) found->second = false;
  }
}

}  // namespace toolgate::acp

#include "acp/station.h"

#include <algorithm>

#include "acp/permission_request.h"
#include "base/log.h"

namespace toolgate::acp {
namespace {

// A terminal's sandbox knows nothing of what was approved for its command.
bool is_act_of_approved_command(const state::PostedPrompt& prompt,
                                const Conversation& conversation) {
  const auto is_settled = [&](Json effect) {
    return effect["verdict"].string() != "ask" ||
           conversation.answers(effect["kind"].text(), effect["target"].text(),
                                Conversation::Use::any);
  };
  return prompt.identity.starts_with("host::") && conversation.has_terminal &&
         std::ranges::all_of(Json::trusted(prompt.effects).elements(), is_settled);
}

}  // namespace

Station::Station(std::unique_ptr<state::LivePolicy> policy, Side& editor, std::int64_t version)
    : gate_(std::move(policy)), planner_(gate_.workspace()), editor_(editor), version_(version) {
  gate_.follow();
}

Conversation& Station::conversation(const std::string& id) {
  Conversation& found = conversations_[id];
  found.id = id;
  return found;
}

void Station::begin_turn(Conversation& conversation) {
  conversation.begin_turn();
  if (approver_) return;
  const state::Workspace& workspace = gate_.workspace();
  const auto on_changed = [this](const state::PostedPrompt& prompt) {
    prompt.is_awaited ? show(prompt) : take_down(prompt.id);
  };
  const state::Project& project = workspace.project;
  auto opened = state::Approver::open(
      workspace.folders.state, {project.root.empty() ? project.working_folder : project.root},
      {on_changed, std::bind_front(&Station::take_down, this), on_changed});
  if (!opened) log_line("no prompts can be shown here: " + opened.error().message);
  approver_ = std::move(opened).value_or(nullptr);
}

void Station::cancel_turn(Conversation& conversation) {
  conversation.is_cancelled = true;
  for (const std::string& id : prompts_of(conversation)) {
    approver_->withdraw(id);
    take_down(id);
  }
}

void Station::end_turn(Conversation& conversation) {
  // They may be another program's, and stay on the board.
  for (const std::string& id : prompts_of(conversation)) take_down(id);
  conversation.end_turn();
  if (latest_in_turn() == nullptr) approver_.reset();
}

// A prompt does not say which session it is for.
Conversation* Station::latest_in_turn() {
  Conversation* latest = nullptr;
  for (auto& [id, conversation] : conversations_) {
    if (conversation.is_in_turn &&
        (latest == nullptr || conversation.last_heard > latest->last_heard))
      latest = &conversation;
  }
  return latest;
}

void Station::show(const state::PostedPrompt& prompt) {
  Conversation* conversation = latest_in_turn();
  const std::string& own = gate_.workspace().options.agent;
  const bool is_anothers = !prompt.agent.empty() && prompt.agent != own && !own.empty();
  if (conversation == nullptr || is_anothers || shown_.contains(prompt.id)) return;
  if (conversation->is_cancelled) {
    approver_->withdraw(prompt.id);
  } else if (!is_act_of_approved_command(prompt, *conversation) ||
             !approver_->answer(prompt.id, state::once_choice)) {
    shown_[prompt.id] = {conversation->id, card_of(prompt)};
    shown_[prompt.id].asking = asking_.start(ask(prompt, *conversation));
  }
}

Task<> Station::ask(state::PostedPrompt prompt, Conversation& conversation) {
  const rpc::Reply reply = co_await editor_.request(
      "session/request_permission", permission_request(prompt, conversation.id, version_));
  const Json outcome = reply ? Json::trusted(*reply)["outcome"] : Json();
  const std::string choice =
      outcome["outcome"].string() == "selected" ? outcome["optionId"].text() : "";
  const bool is_answered = approver_->answer(prompt.id, choice).has_value();
  if (!is_answered) approver_->withdraw(prompt.id);
  const bool is_accepted = is_answered && choice != state::deny_choice;
  // What is approved in the middle of a command is for that act alone.
  if (is_accepted && !prompt.identity.starts_with("host::")) {
    const bool shows_file = prompt.edit && prompt.edit->caveat.empty();
    conversation.approve(Json::trusted(prompt.effects),
                         shows_file ? std::optional(prompt.edit->after) : std::nullopt);
  }
  close_card(shown_.extract(prompt.id).mapped(), is_accepted ? "completed" : "failed");
}

void Station::take_down(const std::string& id) {
  const auto shown = shown_.extract(id);
  if (!shown) return;
  asking_.cancel(shown.mapped().asking);
  close_card(shown.mapped(), "failed");
}

void Station::close_card(const Shown& shown, std::string_view status) {
  JsonObject update;
  update.string("sessionUpdate", "tool_call_update").string("toolCallId", shown.card);
  update.string("status", status);
  editor_.notify(
      "session/update",
      JsonObject().string("sessionId", shown.session).raw("update", update.take()).take());
}

std::vector<std::string> Station::prompts_of(const Conversation& conversation) const {
  std::vector<std::string> ids;
  for (const auto& [id, shown] : shown_) {
    if (shown.session == conversation.id) ids.push_back(id);
  }
  return ids;
}

}  // namespace toolgate::acp

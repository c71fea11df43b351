#include "lsp/editor_prompts.h"

#include "base/named.h"
#include "base/os/files.h"
#include "base/scope_exit.h"
#include "base/text.h"
#include "gate/approval/call_subject.h"
#include "lsp/file_uris.h"
#include "lsp/plain_message.h"
#include "state/prompts/board_files.h"

namespace toolgate::lsp {
namespace {

constexpr Names<PromptDelivery, 3> prompt_delivery_names{"plain", "rich", "notified"};

std::string rich_prompt_params(const state::PostedPrompt& prompt) {
  std::vector<std::string> choices;
  choices.reserve(prompt.choices.size());
  for (const auto& [word, description] : prompt.choices)
    choices.push_back(JsonObject().string("word", word).string("description", description).take());
  const gate::CallSubject subject = gate::subject_of_call(
      Json::trusted(prompt.arguments), Json::trusted(prompt.effects), prompt.project);
  JsonObject params;
  params.string("id", prompt.id)
      .string("project", visible(prompt.project))
      .string("agent", visible(prompt.agent))
      .string("identity", visible(prompt.identity))
      .string("subject", subject.text)
      .boolean("isCommand", subject.is_command)
      .boolean("hasEnded", !prompt.is_awaited)
      .string("text", prompt.text)
      .string("wholeText", prompt.whole_text)
      .raw("choices", json_array(choices));
  if (const auto& edit = prompt.edit) {
    params.raw("edit", JsonObject()
                           .string("path", visible(edit->path))
                           .string("before", visible_lines(edit->before))
                           .string("after", visible_lines(edit->after))
                           .string("caveat", edit->caveat)
                           .take());
  }
  return params.take();
}

}  // namespace

Result<> EditorPrompts::meet_editor(Json params) {
  const Json wanted = params["initializationOptions"]["prompts"];
  const auto delivery =
      wanted.is_missing() ? PromptDelivery::plain : prompt_delivery_names.find(wanted.text());
  if (!delivery) {
    return fail("initializationOptions.prompts is none of {}",
                join(prompt_delivery_names.words, ", "));
  }
  delivery_ = *delivery;
  shows_documents_ = params["capabilities"]["window"]["showDocument"]["support"].boolean() == true;
  return {};
}

void EditorPrompts::follow(const std::vector<std::string>& folders) {
  for (const auto& [id, shown] : std::map(shown_)) {
    if (folders.empty() || !state::workspaces_cover(folders, shown.project)) withdraw(id);
  }
  folders_ = folders;
  if (folders.empty()) {
    approver_.reset();
    return;
  }
  // The earlier one stays until this one is there, or a gate would see nobody to wait for.
  auto opened = state::Approver::open(
      state_folder_, folders,
      {.on_posted = [this](const state::PostedPrompt& prompt) { show(prompt); },
       .on_withdrawn = [this](const std::string& id) { withdraw(id); },
       .on_changed = [this](const state::PostedPrompt& prompt) { update(prompt); }},
      state::Approver::Kind::editor);
  if (!opened) warn_on_failure(std::unexpected(opened.error()), "no prompts can be shown here");
  approver_ = std::move(opened).value_or(nullptr);
}

void EditorPrompts::show(const state::PostedPrompt& prompt) {
  if (!shown_.try_emplace(prompt.id, Shown{.project = prompt.project}).second) return;
  if (delivery_ == PromptDelivery::notified) {
    editor_.notify("toolgate/posted", rich_prompt_params(prompt));
    return;
  }
  shown_[prompt.id].asking = asking_.start(ask(prompt));
}

void EditorPrompts::update(const state::PostedPrompt& prompt) {
  const auto shown = shown_.find(prompt.id);
  if (shown == shown_.end()) return;
  // Few editors take a plain message back, and a new one may take the keyboard.
  const bool is_plain = delivery_ == PromptDelivery::plain;
  if (is_plain && !(prompt.is_awaited && shown->second.is_dismissed)) return;
  withdraw(prompt.id);
  show(prompt);
}

void EditorPrompts::withdraw(const std::string& id) {
  const auto shown = shown_.extract(id);
  if (!shown) return;
  if (delivery_ == PromptDelivery::notified) {
    editor_.notify("toolgate/withdrawn", JsonObject().string("id", shown.key()).take());
  } else {
    asking_.cancel(shown.mapped().asking);
  }
}

Task<> EditorPrompts::ask(state::PostedPrompt prompt) {
  const std::string id = prompt.id;
  const auto way =
      delivery_ == PromptDelivery::rich ? &EditorPrompts::ask_richly : &EditorPrompts::ask_plainly;
  Task<> asking = (this->*way)(std::move(prompt));
  co_await std::move(asking);
  if (const auto shown = shown_.find(id); shown != shown_.end()) shown->second.is_dismissed = true;
}

Task<> EditorPrompts::ask_plainly(state::PostedPrompt prompt) {
  std::string document;
  const ScopeExit remove_document([&document] {
    if (!document.empty()) std::ignore = remove_tree(document);
  });
  while (true) {
    const rpc::Reply reply = co_await editor_.request(
        "window/showMessageRequest", plain_message_params(prompt, plain_heading(prompt)));
    if (!reply) co_return;
    const std::string title = Json::trusted(*reply)["title"].text();
    if (title != show_all_action) {
      if (const auto word = choice_of_action(prompt, title))
        warn_on_failure(answer(prompt.id, *word, ""), "the answer was not taken");
      co_return;
    }
    if (shows_documents_) document = document_path(prompt.id);
    const bool was_shown = co_await show_document(document, prompt.whole_text);
    if (was_shown) continue;
    prompt.text = prompt.whole_text;
    prompt.is_cut = false;
  }
}

std::string EditorPrompts::plain_heading(const state::PostedPrompt& prompt) const {
  std::string heading;
  if (folders_.size() != 1 || !is_within(folders_.front(), prompt.project))
    heading = prompt.project.empty() ? "" : format("In {}:\n", visible(prompt.project));
  return prompt.is_awaited ? heading : format("{}{}\n", heading, state::ended_call_remark);
}

Task<> EditorPrompts::ask_richly(state::PostedPrompt prompt) {
  const rpc::Reply reply = co_await editor_.request("toolgate/prompt", rich_prompt_params(prompt));
  if (!reply) co_return;
  const Json given = Json::trusted(*reply);
  if (const auto decision = given["decision"].string()) {
    warn_on_failure(answer(prompt.id, *decision, given["note"].text()), "the answer was not taken");
  }
}

// Empty if there is no place for it.
std::string EditorPrompts::document_path(const std::string& id) {
  if (!documents_) documents_ = gate::SessionFolder::in_state(state_folder_).value_or(nullptr);
  return documents_ ? join_path(documents_->path(), format("prompt-{}.txt", base_name(id))) : "";
}

Task<bool> EditorPrompts::show_document(std::string path, std::string text) {
  // Editors take settings from a file's first and last five lines, and Emacs from its last page.
  const std::string padded =
      format("All of the prompt. Answer it in the message.\n\n\n\n\n{}\n\f\n\n\n\n\n", text);
  if (path.empty() || !write_file(path, padded)) co_return false;
  std::string params = JsonObject().string("uri", uri_of_path(path)).take();
  const rpc::Reply reply = co_await editor_.request("window/showDocument", std::move(params));
  co_return reply.has_value() && Json::trusted(*reply)["success"].boolean() == true;
}

rpc::Reply EditorPrompts::take_answer(Json params) {
  const Result<> taken =
      answer(params["id"].text(), params["decision"].text(), params["note"].text());
  if (!taken) return rpc::rpc_error(rpc::ErrorCode::invalid_params, taken.error().message);
  return "null";
}

Result<> EditorPrompts::answer(const std::string& id, std::string_view decision,
                               std::string_view note) {
  if (!approver_ || !shown_.contains(id)) return fail("no such prompt waits in this editor");
  const auto goes = approver_->answer(id, decision, note);
  TOOLGATE_CHECK(goes);
  shown_.erase(id);
  if (*goes == state::Approver::AnswerGoes::to_retry)
    warn("no call waits; the answer is kept for a retry");
  return {};
}

void EditorPrompts::warn_on_failure(const Result<>& outcome, std::string_view what) {
  if (!outcome) warn(format("{}: {}", what, visible(outcome.error().message)));
}

void EditorPrompts::warn(std::string_view text) {
  const std::string message = format("toolgate: {}", text);
  editor_.notify("window/showMessage",
                 JsonObject().integer("type", 2).string("message", without_markup(message)).take());
}

}  // namespace toolgate::lsp

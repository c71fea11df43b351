#include "acp/permission_request.h"

#include "base/diff.h"
#include "base/text.h"
#include "gate/approval/call_subject.h"

namespace toolgate::acp {
namespace {

// Editors read Markdown, in which nothing between these backticks has a meaning.
std::string fence_for(std::string_view text, std::size_t shortest) {
  std::string fence(shortest, '`');
  while (text.contains(fence)) fence += fence;
  return fence;
}

std::string text_block(std::string_view language, const std::string& text) {
  const std::string fenced = format("{0}{1}\n{2}\n{0}", fence_for(text, 3), language, text);
  const std::string content = JsonObject().string("type", "text").string("text", fenced).take();
  return JsonObject().string("type", "content").raw("content", content).take();
}

std::string title_of(const state::PostedPrompt& prompt) {
  if (prompt.identity.empty()) return "toolgate: accept this change?";
  const gate::CallSubject subject = gate::subject_of_call(
      Json::trusted(prompt.arguments), Json::trusted(prompt.effects), prompt.project);
  const std::string what = format("{} {}", visible(prompt.identity), subject.text);
  return format("toolgate: allow {0} {1} {0}?", fence_for(what, 1), what);
}

// The second version has only patches that git could apply, which a masked text is not.
std::string diff_block(const state::PostedPrompt::Edit& edit, std::int64_t version) {
  if (version > 1) return text_block("diff", line_diff(edit.before, edit.after));
  JsonObject diff;
  diff.string("type", "diff").string("path", visible(edit.path));
  diff.string("oldText", visible_lines(edit.before));
  return diff.string("newText", visible_lines(edit.after)).take();
}

std::string option_for(const state::PostedPrompt::Choice& choice) {
  const bool denies = choice.word == state::deny_choice;
  const bool is_once = choice.word == state::once_choice || choice.word == "accept";
  JsonObject option;
  option.string("optionId", choice.word);
  option.string("name", denies ? "Deny" : "Allow: " + choice.word);
  return option.string("kind", denies    ? "reject_once"
                               : is_once ? "allow_once"
                                         : "allow_always")
      .take();
}

}  // namespace

std::string card_of(const state::PostedPrompt& prompt) {
  return "toolgate-" + prompt.id;
}

std::string permission_request(const state::PostedPrompt& prompt, const std::string& session,
                               std::int64_t version) {
  // A diff shows what the text of an edit has cut.
  std::vector content{
      text_block("", prompt.is_cut && !prompt.edit ? prompt.whole_text : prompt.text)};
  if (prompt.edit) content.push_back(diff_block(*prompt.edit, version));
  const std::string title = title_of(prompt);
  JsonObject call;
  call.string("toolCallId", card_of(prompt)).string("title", title).string("status", "pending");
  call.string("kind", prompt.edit ? "edit" : "other").raw("content", json_array(content));

  JsonObject params;
  params.string("sessionId", session);
  if (version > 1) {
    params.string("title", title);
    params.raw("subject",
               JsonObject().string("type", "tool_call").raw("toolCall", call.take()).take());
  } else {
    params.raw("toolCall", call.take());
  }
  return params.raw("options", json_array(mapped(prompt.choices, option_for))).take();
}

}  // namespace toolgate::acp

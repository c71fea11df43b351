#include "gate/approval/posted_call.h"

#include <algorithm>

#include "base/text.h"
#include "gate/record/redaction.h"

namespace toolgate::gate {
namespace {

// Each line of a value stands behind a bar, so that none can pass for a line of the prompt.
std::string uncut_arguments(Json arguments, const Secrets& secrets) {
  std::string shown;
  for (const auto& [key, value] : arguments.members()) {
    const std::string text = secrets.mask(value.string().value_or(std::string(value.raw())));
    shown += format("  {}:", visible(secrets.mask(key)));
    const std::string_view lead = text.contains('\n') ? "\n    | " : " ";
    for (const std::string_view line : split(text, '\n')) shown.append(lead).append(visible(line));
    shown += '\n';
  }
  return shown;
}

}  // namespace

state::PostedPrompt posted_question(const Question& question, const state::Workspace& workspace) {
  state::PostedPrompt posted{.project = workspace.project.root,
                             .agent = workspace.options.agent,
                             .arguments = "{}",
                             .effects = "[]",
                             .text = question.text,
                             .whole_text = question.text,
                             .person = workspace.options.person.name,
                             .approvers = question.approvers};
  for (const std::string& word : question.choices)
    posted.choices.push_back(
        {word, word == state::deny_choice ? "refuse it" : "take the change as shown"});
  return posted;
}

state::PostedPrompt posted_call(const Call& call, const Decision& decision, const Prompt& prompt,
                                const std::optional<EditPreview>& preview,
                                const state::Workspace& workspace, const Secrets& secrets) {
  state::PostedPrompt posted = posted_question(prompt.question, workspace);
  posted.identity = call.identity.text();
  posted.arguments = secrets.mask_json(std::string(call.arguments().raw()));
  posted.effects = effects_json(decision, secrets);

  std::string rest = "It asks because of:\n";
  for (const std::string& reason : prompt.reasons) rest += format("  {}\n", reason);
  rest += "An answer covers:";
  for (auto& [word, description] : posted.choices) {
    if (word == state::deny_choice) continue;
    const auto offer = std::ranges::find(prompt.offers, word, &Offer::choice);
    description = offer == prompt.offers.end() ? prompt.once : secrets.mask(offer->description);
    rest += format("\n  {}: {}", word, description);
  }
  posted.whole_text =
      format("toolgate: allow {}?\n{}{}", visible(posted.identity),
             uncut_arguments(Json::trusted(posted.arguments), secrets), secrets.mask(rest));

  posted.is_cut = prompt.is_cut;
  if (!preview) return posted;
  state::PostedPrompt::Edit edit{secrets.mask(preview->path), secrets.mask(preview->before),
                                 secrets.mask(preview->after), preview->caveat};
  if (edit.before == edit.after && preview->before != preview->after)
    edit.caveat += format("{}Only masked secrets change.", edit.caveat.empty() ? "" : " ");
  if (!edit.caveat.empty()) {
    posted.text += '\n' + edit.caveat;
    posted.whole_text += '\n' + edit.caveat;
  }
  posted.edit = std::move(edit);
  return posted;
}

}  // namespace toolgate::gate

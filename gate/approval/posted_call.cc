#include "gate/approval/posted_call.h"

#include <algorithm>

#include "base/text.h"
#include "gate/approval/edit_preview.h"
#include "gate/audit/audit_log.h"

namespace toolgate {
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

PostedPrompt posted_question(const Question& question, const Workspace& workspace) {
  PostedPrompt posted{.project = workspace.project.root,
                      .agent = workspace.options.agent,
                      .arguments = "{}",
                      .effects = "[]",
                      .text = question.text,
                      .whole_text = question.text};
  for (const std::string& word : question.choices)
    posted.choices.push_back(
        {word, word == deny_choice ? "refuse it" : "take the change as shown"});
  return posted;
}

PostedPrompt posted_call(const Call& call, const Decision& decision, const Prompt& prompt,
                         const Policy& policy, const Workspace& workspace, const Secrets& secrets) {
  PostedPrompt posted = posted_question(prompt.question, workspace);
  posted.identity = call.identity.text();
  posted.arguments = secrets.mask_json(std::string(call.arguments().raw()));
  posted.effects = effects_json(decision, secrets);

  std::string rest = "It asks because of:\n";
  for (const std::string& reason : prompt.reasons) rest += format("  {}\n", reason);
  rest += "An answer covers:";
  for (auto& [word, description] : posted.choices) {
    if (word == deny_choice) continue;
    const auto offer = std::ranges::find(prompt.offers, word, &Offer::choice);
    description =
        offer == prompt.offers.end() ? "this call only" : secrets.mask(offer->description);
    rest += format("\n  {}: {}", word, description);
  }
  posted.whole_text =
      format("toolgate: allow {}?\n{}{}", visible(posted.identity),
             uncut_arguments(Json::trusted(posted.arguments), secrets), secrets.mask(rest));

  if (const auto preview = preview_edit(call, decision, policy)) {
    const auto& [path, before, after] = preview->edit;
    posted.edit = {secrets.mask(path), secrets.mask(before), secrets.mask(after)};
    if (!preview->is_of_whole_file) {
      constexpr std::string_view caveat =
          "\nThe diff is made from the arguments alone, without the file's present text.";
      posted.text += caveat;
      posted.whole_text += caveat;
    }
  }
  return posted;
}

}  // namespace toolgate

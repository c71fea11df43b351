#include "gate/front/trust_prompt.h"

#include "base/diff.h"
#include "base/log.h"
#include "base/text.h"

namespace toolgate {

void TrustPrompt::update() {
  std::vector<Change> changes;
  for (const PolicySource& source : policy_.sources()) {
    const auto& trusted = source.trusted_text();
    if (!source.awaits_trust() || !trusted || !source.problem().empty()) continue;
    changes.push_back({source.location().name, *trusted, source.disk_text()});
  }
  if (changes == asked_) return;
  asked_ = changes;
  asking_.cancel_all();
  if (!changes.empty()) asking_.start(ask(std::move(changes)));
}

Task<> TrustPrompt::ask(std::vector<Change> changes) {
  // Nobody can be asked to trust what they are not shown; `toolgate trust` prints it all.
  constexpr std::size_t max_shown_bytes = std::size_t{32} << 10U;
  Question question{.choices = {std::string(deny_choice), "trust"}};
  for (const Change& change : changes) {
    question.text += format("toolgate: {} {} since you trusted it.\n{}", visible(change.name),
                            change.current ? "has changed" : "was deleted",
                            line_diff(change.trusted, change.current.value_or("")));
  }
  if (question.text.size() > max_shown_bytes) co_return;
  question.text +=
      "Until you trust this, the earlier text stays in force and can only be tightened.";
  const std::optional<std::string> choice = co_await approvals_.ask_everywhere(question);
  if (choice != "trust") co_return;
  const Workspace& workspace = policy_.workspace();
  for (const Change& change : changes) {
    const auto stored = workspace.store.trust(workspace.project.key, workspace.project.root,
                                              change.name, change.current);
    if (!stored) log_line(stored.error().message);
  }
}

}  // namespace toolgate

#include "gate/front/trust_prompt.h"

#include "base/async/workers.h"
#include "base/diff.h"
#include "base/log.h"
#include "base/text.h"

namespace toolgate::gate {

void TrustPrompt::update() {
  std::vector<Change> changes;
  for (const state::PolicySource& source : gate_.files().sources()) {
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
  Question question{.choices = {std::string(state::deny_choice), "trust"}};
  for (const Change& change : changes) {
    question.text += format("toolgate: {} {} since you trusted it.\n{}", visible(change.name),
                            change.current ? "has changed" : "was deleted",
                            line_diff(change.trusted, change.current.value_or("")));
  }
  if (question.text.size() > max_question_bytes) co_return;
  question.text +=
      "Until you trust this, the earlier text stays in force and can only be tightened.";
  const std::optional<std::string> choice = co_await approvals_.ask_everywhere(question);
  if (choice != "trust") co_return;
  start_chore(Chore::store, [&gate = gate_, changes = std::move(changes)] {
    const state::Project& project = gate.workspace().project;
    for (const auto& [name, trusted, current] : changes)
      log_failure("the policy stays untrusted",
                  gate.stores().trust.trust(project.key, project.root, name, current));
  });
}

}  // namespace toolgate::gate

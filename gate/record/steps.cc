#include "gate/record/steps.h"

#include <algorithm>

#include "base/async/workers.h"
#include "base/os/files.h"
#include "base/text.h"
#include "gate/record/redaction.h"

namespace toolgate::gate {
namespace {

Future<bool> with_step(std::shared_ptr<state::Recorder> recorder, void (state::Recorder::*work)()) {
  if (!recorder || recorder->is_idle()) {
    const Future<bool> now;
    now.resolve(false);
    return now;
  }
  const void* turns = recorder.get();
  return off_loop(
      Chore::files,
      [recorder = std::move(recorder), work] {
        std::invoke(work, *recorder);
        return true;
      },
      turns);
}

}  // namespace

state::StepStore step_store(const state::Workspace& workspace, const Policy& policy) {
  return {workspace.folders.state, workspace.project.root, policy.settings().undo};
}

state::StepLabel Steps::label(std::string identity, std::string_view summary) const {
  constexpr std::size_t longest_summary = 500;
  const Decision none;
  const std::string& shared = session_.terms.shared_id;
  return {.session = shared.empty() ? session_.id : shared,
          .identity = std::move(identity),
          .summary = summary.empty() ? ""
                                     : cut(Redaction(gate_.secrets(), none, Json()).detail(summary),
                                           longest_summary)};
}

std::shared_ptr<state::Recorder> Steps::recorder(state::StepLabel label) const {
  const Policy& policy = *gate_.policy();
  if (session_.project.empty() || !policy.settings().undo.is_enabled) return nullptr;
  return std::make_shared<state::Recorder>(step_store(gate_.workspace(), policy), std::move(label));
}

std::shared_ptr<state::Recorder> Steps::lasting_recorder(const std::string& server,
                                                         state::StepLabel label) {
  LastingRecorder& lasting = lasting_[server];
  lasting.recorder = recorder(label);
  lasting.between_calls = std::move(label);
  return lasting.recorder;
}

LastingRecorder* Steps::lasting(const std::string& server) {
  const auto found = lasting_.find(server);
  return found != lasting_.end() && found->second.recorder ? &found->second : nullptr;
}

std::string step_summary(const Call& call, const Decision& decision, const std::string& project) {
  constexpr std::size_t most_named = 10;
  std::vector<std::string> paths;
  for (const JudgedEffect& effect : decision.effects) {
    if (effect.kind == EffectKind::exec)
      return call.arguments()["command"].string().value_or(effect.target);
    if (!changes_path(effect) || paths.size() == most_named) continue;
    if (std::string path = relative_path(effect.target, project);
        std::ranges::count(paths, path) == 0)
      paths.push_back(std::move(path));
  }
  return join(paths, ", ");
}

Future<bool> cut_step(std::shared_ptr<state::Recorder> recorder) {
  return with_step(std::move(recorder), &state::Recorder::cut);
}

Future<bool> finish_step(std::shared_ptr<state::Recorder> recorder) {
  return with_step(std::move(recorder), &state::Recorder::finish);
}

}  // namespace toolgate::gate

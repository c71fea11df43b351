// Show Changes and Undo, for a step that a recent call has made.
#pragma once

#include <string>

#include "base/json.h"
#include "state/undo/step_store.h"
#include "state/workspace/live_policy.h"

namespace toolgate::lsp {

// The calls, newest first, with `step` in each that has made one.
std::string with_steps(Json calls, const state::StepStore& store);

Result<std::string> step_changes(const state::LivePolicy& policy, Json params);
Result<std::string> undo_from_step(const state::LivePolicy& policy, Json params);

}  // namespace toolgate::lsp

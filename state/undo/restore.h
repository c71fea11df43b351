// Carries an undo out, as a step of its own.
#pragma once

#include "state/undo/step_store.h"
#include "state/undo/undo_plan.h"

namespace toolgate::state {

// Conflicts do not stop it. The caller holds the store's lock.
Result<> carry_out(const StepStore& store, const UndoPlan& plan);

// The rest of an undo that was killed, if one was.
std::optional<UndoPlan> unfinished_undo(const StepStore& store, const std::vector<Step>& steps);

}  // namespace toolgate::state

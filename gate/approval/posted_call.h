// A question as approvers get it: with nothing cut, and with secrets masked.
#pragma once

#include "gate/approval/edit_preview.h"
#include "gate/approval/prompt.h"
#include "state/prompts/approver.h"
#include "state/workspace/workspace.h"

namespace toolgate::gate {

// One that is not about a call.
state::PostedPrompt posted_question(const Question& question, const state::Workspace& workspace);

state::PostedPrompt posted_call(const Call& call, const Decision& decision, const Prompt& prompt,
                                const std::optional<EditPreview>& preview,
                                const state::Workspace& workspace, const Secrets& secrets);

}  // namespace toolgate::gate

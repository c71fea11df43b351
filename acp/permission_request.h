// One of the gate's prompts as the editor's own request for permission.
#pragma once

#include <string>

#include "state/prompts/approver.h"

namespace toolgate::acp {

// The id of the tool call that stands for the prompt in the editor.
std::string card_of(const state::PostedPrompt& prompt);

// The params of `session/request_permission`. The id of each option is one of the prompt's choices.
std::string permission_request(const state::PostedPrompt& prompt, const std::string& session,
                               std::int64_t version);

}  // namespace toolgate::acp

// What a call that writes or edits a file would make of its text.
#pragma once

#include <optional>

#include "gate/call/call.h"
#include "ruleset/policy.h"
#include "state/prompts/approver.h"

namespace toolgate::gate {

using EditPreview = state::PostedPrompt::Edit;

// Nothing for other tools. It is made from the arguments alone unless the policy allows reading the
// file, that is a plain one of modest size, and the edit fits it in just one way. It is not
// masked yet.
std::optional<EditPreview> preview_edit(const Call& call, const Decision& decision,
                                        const Policy& policy);

// Differs between two previews of one call if the file has changed. Empty for no preview.
std::string basis_of(const std::optional<EditPreview>& preview);

}  // namespace toolgate::gate

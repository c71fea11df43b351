// What a call that writes or edits a file would make of its text.
#pragma once

#include <optional>

#include "gate/approval/approver.h"
#include "gate/pipeline/call.h"
#include "ruleset/policy.h"

namespace toolgate {

struct EditPreview {
  PostedPrompt::Edit edit;  // Not masked yet.
  bool is_of_whole_file = false;
};

// Nothing for other tools. It is made from the arguments alone unless the policy allows reading the
// file, that is a plain one of modest size, and the edit fits it in just one way.
std::optional<EditPreview> preview_edit(const Call& call, const Decision& decision,
                                        const Policy& policy);

}  // namespace toolgate

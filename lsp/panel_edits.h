// Writes a control's change to the project's policy file, and carries the file's trust over.
#pragma once

#include <functional>
#include <string>

#include "state/workspace/live_policy.h"

namespace toolgate::lsp {

using PolicyEdit = std::function<Result<std::string>(const std::string& name, std::string text)>;

// The new text is trusted only if the old one was, as it stood on disk, or there was none.
Result<> edit_project_policy(const state::LivePolicy& policy, const PolicyEdit& edit);

}  // namespace toolgate::lsp

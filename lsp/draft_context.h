// A policy file that is being edited, among the other layers. Nothing that it declares is run.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "identity/identity.h"
#include "ruleset/policy.h"

namespace toolgate::lsp {

// What rules and findings call the draft. No other layer can have this name.
inline constexpr std::string_view draft_name = "this file";

struct DraftContext {
  std::shared_ptr<const Policy> policy;  // As it would be once the draft is saved and trusted.
  std::vector<Identity> tools;           // Built in, declared as plugins, or pinned.
};

bool is_policy_path(const std::string& path);

// `draft` may be null. The user's own policy is seen from `editor_folder`.
Result<DraftContext> context_of_draft(const std::string& path,
                                      std::shared_ptr<const PolicyFile> draft,
                                      const std::string& editor_folder);

}  // namespace toolgate::lsp

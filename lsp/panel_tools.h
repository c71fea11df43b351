// The tools that a project is known to have without starting anything, grouped by their source.
#pragma once

#include <string>
#include <vector>

#include "identity/identity.h"
#include "state/workspace/live_policy.h"

namespace toolgate::lsp {

struct ToolGroup {
  std::string name;
  std::string pattern;  // That matches all of it.
  std::string remark;
  std::vector<Identity> tools;
};

// Built-in tools, plugins, then declared and wrapped servers with the tools that are pinned.
Result<std::vector<ToolGroup>> tool_groups(const state::LivePolicy& policy);

std::string tool_groups_json(const std::vector<ToolGroup>& groups, const Policy& policy);

// The pattern must be a group's or a tool's, so that a control writes only what the panel showed.
Result<std::vector<Identity>> tools_of_row(const std::vector<ToolGroup>& groups,
                                           const std::string& pattern);

// Which rule gives one of the tools another verdict than the chosen one. Empty if none does.
std::string overruling(const Policy& policy, const std::vector<Identity>& tools, Verdict chosen);

}  // namespace toolgate::lsp

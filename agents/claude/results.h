// The results of Claude Code's tools, each an object that a new one must match.
#pragma once

#include "agents/hook/dialect.h"

namespace toolgate::agents {

std::string claudes_result_text(const HookRequest& request);
std::string write_claudes_result(const HookRequest& request, const std::string& text);

}  // namespace toolgate::agents

// How each agent's rules are read and written.
#pragma once

#include <string_view>

#include "agents/rules/draft.h"
#include "agents/rules/projection.h"

namespace toolgate {

Result<> import_claude(std::string_view text, Draft& draft);
Result<> import_codex(std::string_view text, Draft& draft);
Result<> import_gemini(std::string_view text, Draft& draft);
Result<> import_opencode(std::string_view text, Draft& draft);

// Each leaves its losses in the projection.
ExportedPolicy export_claude(Projection& projection);
ExportedPolicy export_codex(Projection& projection);
ExportedPolicy export_gemini(Projection& projection);
ExportedPolicy export_opencode(Projection& projection);

}  // namespace toolgate

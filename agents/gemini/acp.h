// Gemini CLI under --acp, where it runs no hook.
#pragma once

#include "agents/adapter.h"

namespace toolgate::agents {

AcpDialect gemini_acp();

// There its shell gets the model's command inside a script.
ShellLine read_geminis_line(const std::string& line, const Environment& environment);

std::string gemini_folder(const state::Workspace& workspace);

}  // namespace toolgate::agents

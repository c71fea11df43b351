// Changes one value in an agent's settings, and keeps every other byte of the file.
#pragma once

#include <string>

#include "agents/wiring/settings_file.h"
#include "ruleset/syntax/toml_edit.h"

namespace toolgate::agents {

// An error unless the new text differs in meaning by just this edit. `path` tells the format.
Result<std::string> edited_settings(const std::string& path, const std::string& text,
                                    const SettingsEdit& edit);

}  // namespace toolgate::agents

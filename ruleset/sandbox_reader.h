// Reads `level` and [sandbox].
#pragma once

#include "ruleset/reader.h"
#include "ruleset/sandbox_settings.h"

namespace toolgate {

void read_level(Reader& reader, const Value& value, SandboxSettings& settings);
void read_sandbox(Reader& reader, const Value& table, SandboxSettings& settings);

}  // namespace toolgate

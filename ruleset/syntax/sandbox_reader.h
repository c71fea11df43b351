// Reads `level`, [sandbox] and [[credentials]].
#pragma once

#include "ruleset/sandbox_settings.h"
#include "ruleset/syntax/reader.h"

namespace toolgate::inline ruleset {

void read_level(Reader& reader, const Value& value, SandboxSettings& settings);
void read_credentials(Reader& reader, const Value& tables, SandboxSettings& settings);
void read_sandbox(Reader& reader, const Value& table, SandboxSettings& settings);

}  // namespace toolgate::inline ruleset

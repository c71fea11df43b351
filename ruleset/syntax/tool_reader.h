// Reads what declares tools: `builtins`, [plugins], and what a tool's arguments mean.
#pragma once

#include "ruleset/syntax/policy_file.h"
#include "ruleset/syntax/reader.h"

namespace toolgate::inline ruleset {

void read_builtins(Reader& reader, const Value& value, PolicyFile& file);
void read_plugins(Reader& reader, const Value& table, PolicyFile& file);
Mapping read_mapping(Reader& reader, const Value& effects);

}  // namespace toolgate::inline ruleset

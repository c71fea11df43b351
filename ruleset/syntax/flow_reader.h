// Reads [flow] and [[limit]].
#pragma once

#include "ruleset/syntax/policy_file.h"
#include "ruleset/syntax/reader.h"

namespace toolgate::inline ruleset {

void read_flow(Reader& reader, const Value& table, PolicyFile& file);
void read_call_limits(Reader& reader, const Value& tables, PolicyFile& file);

}  // namespace toolgate::inline ruleset

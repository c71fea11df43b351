// Reads a [servers.NAME] table.
#pragma once

#include "ruleset/syntax/policy_file.h"
#include "ruleset/syntax/reader.h"

namespace toolgate::inline ruleset {

void read_server(Reader& reader, const Value& table, PolicyFile& file);

}  // namespace toolgate::inline ruleset

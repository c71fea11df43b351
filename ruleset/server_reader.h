// Reads a [servers.NAME] table.
#pragma once

#include "ruleset/policy_file.h"
#include "ruleset/reader.h"

namespace toolgate {

void read_server(Reader& reader, const Value& table, PolicyFile& file);

}  // namespace toolgate

// Reads [gateway], and the lists that name people.
#pragma once

#include "ruleset/syntax/policy_file.h"
#include "ruleset/syntax/reader.h"

namespace toolgate::inline ruleset {

People read_people(Reader& reader, const Value& list);
GatewaySettings read_gateway(Reader& reader, const Value& table);

}  // namespace toolgate::inline ruleset

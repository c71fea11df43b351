// The part of JSON Schema that describes a tool's arguments. A keyword that is not checked is
// refused in the schema, so that nobody relies on it.
#pragma once

#include "base/json.h"
#include "base/result.h"

namespace toolgate::inline ruleset {

Result<> check_schema(Json schema);

// Takes a schema that passed. The error names the argument, in words for a model.
Result<> check_arguments(Json schema, Json arguments);

}  // namespace toolgate::inline ruleset

// The tables of a team's store, all in the schema `toolgate`.
#pragma once

#include "state/postgres/pool.h"

namespace toolgate::state {

// Brings them to this version's. It writes nothing if they are, and many may call it at once.
Result<> migrate(const PgPool& pool);

}  // namespace toolgate::state

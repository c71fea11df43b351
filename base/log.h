// The running log on standard error. Standard output belongs to the protocol.
#pragma once

#include <string_view>

#include "base/result.h"

namespace toolgate::inline base {

// Writes "toolgate: message". It never blocks: if nobody reads the log, the line is dropped.
void log_line(std::string_view message);

// Writes "toolgate: consequence: the error", if there is one.
void log_failure(std::string_view consequence, const Result<>& outcome);

}  // namespace toolgate::inline base

// The running log on standard error. Standard output belongs to the protocol.
#pragma once

#include <string_view>

namespace toolgate {

// Writes "toolgate: message". It never blocks: if nobody reads the log, the line is dropped.
void log_line(std::string_view message);

}  // namespace toolgate

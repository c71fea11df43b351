// JSON as people write it in settings files, made fit for the strict scanner.
#pragma once

#include <string>
#include <string_view>

#include "base/json_scanner.h"
#include "base/result.h"

namespace toolgate {

// With spaces for a byte-order mark and comments. Offsets and line numbers stay as they are.
std::string without_json_comments(std::string_view text);

// The same, and also for trailing commas.
std::string strict_json_of(std::string_view text);

// `scan_json`, with errors that start with "`name`:LINE: ".
Result<ScannedJson> scan_json_file(std::string_view name, std::string_view strict_text);

}  // namespace toolgate

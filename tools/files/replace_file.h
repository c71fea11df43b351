// Puts new content at a path in one step, so that a reader sees all of the old or all of the new.
#pragma once

#include <string_view>

#include "base/result.h"
#include "tools/files/file_tools.h"

namespace toolgate::tools {

// Makes missing folders, and keeps the mode and where it may the owner. After a failure all is as
// it was. Returns whether there was a file before.
Result<bool> replace_file(const FileCall& call, std::string_view content);

}  // namespace toolgate::tools

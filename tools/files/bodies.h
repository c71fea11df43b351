// What each file tool does. A value is the result of tools/call; an error is told to the model.
#pragma once

#include <string>

#include "base/result.h"
#include "tools/files/file_tools.h"

namespace toolgate::tools {

Result<std::string> read_tool(const FileCall& call);
Result<std::string> write_tool(const FileCall& call);
Result<std::string> edit_tool(const FileCall& call);
Result<std::string> delete_tool(const FileCall& call);
Result<std::string> list_tool(const FileCall& call);
Result<std::string> glob_tool(const FileCall& call);
Result<std::string> grep_tool(const FileCall& call);

}  // namespace toolgate::tools

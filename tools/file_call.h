// Runs one of the file tools in a sandboxed child that has only the path that was judged.
#pragma once

#include "gate/confine/command_sandbox.h"
#include "gate/pipeline/permit.h"
#include "tools/files/file_tools.h"

namespace toolgate::tools {

// Returns the result of tools/call.
Task<Result<std::string>> run_file_tool(const FileTool& tool, const gate::Permit& permit,
                                        const std::string& logs, gate::Planner& planner,
                                        gate::CommandSandbox& commands);

}  // namespace toolgate::tools

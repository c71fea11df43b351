// The plan of one of the gate's own file tools: no program, no network, and only the call's path.
// It walks no folder, so a call costs the same in any project.
#pragma once

#include <string>

#include "sandbox/compile.h"

namespace toolgate::sandbox {

struct FileAccess {
  std::string path;  // Resolved. It may be missing.
  Access access = Access::read;
};

// Writing takes the nearest folder above the path.
Result<Plan> compile_file_plan(const Policy& policy, const PlanRequest& request,
                               const FileAccess& wanted, const Filesystem& files);

// Whether a path is new to the host's /tmp, and so stands for one in the session's own.
bool is_session_temporary(const Policy& policy, const std::string& path, const Filesystem& files);

}  // namespace toolgate::sandbox

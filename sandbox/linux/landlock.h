// Landlock: file access by folder, and signals and Unix sockets kept inside where the kernel can.
#pragma once

#include <vector>

#include "base/os/fd.h"
#include "base/result.h"
#include "sandbox/plan.h"

namespace toolgate::sandbox {

// 0 if there is none.
int landlock_abi();

// A rule is tied to an inode, which 9p and FUSE make anew at each look-up unless it is held open.
// A mount holds it too.
std::vector<Fd> pin_landlock_paths(const Plan& plan);

// For this process and all that it starts. Its standard streams can still be opened by name.
Result<> apply_landlock(const Plan& plan);

}  // namespace toolgate::sandbox

// Proves what a tier enforces, from inside a real sandbox.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/filesystem.h"
#include "base/result.h"
#include "sandbox/plan.h"

namespace toolgate::sandbox {

struct Attempt {
  std::string_view id;
  Capability capability = Capability::fs_read;
  bool got_through = false;
};

struct Trial {
  Machine machine;
  TierRequest tier;
  std::string folder;  // Where its decoys may go for a moment.
  bool tries_staging = true;
  bool is_control = false;  // Runs with no sandbox, to show that each attempt can succeed.
  std::function<void(Plan&)> weaken;  // To show that an attempt notices a missing protection.
};

// Makes each attempt that the tier claims to stop. Blocks for some milliseconds.
Result<std::vector<Attempt>> run_trial(const Trial& trial, const Filesystem& files);

}  // namespace toolgate::sandbox

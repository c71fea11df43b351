// toolgate suggest: rules that would have saved the prompts that people approved.
#pragma once

#include "cli/commands.h"

namespace toolgate::cli {

struct SuggestOptions {
  bool apply = false;
  bool merged = false;
};

Result<int> suggest_command(const CommonOptions& common, const SuggestOptions& options);

}  // namespace toolgate::cli

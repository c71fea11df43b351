// toolgate init: puts the agents' configuration behind the gate, or takes that back.
#pragma once

#include "cli/commands.h"

namespace toolgate::cli {

struct InitOptions {
  std::vector<std::string> agents;  // With none, all that are installed.
  bool yes = false;
  bool trust = false;
  bool dry_run = false;
  bool host = false;
  bool shared = false;
  bool undo = false;
  bool all = false;
};

Result<int> init_command(const CommonOptions& common, const InitOptions& options);

}  // namespace toolgate::cli

// toolgate undo and report: what agents did to a project, and the way back.
#pragma once

#include "cli/commands.h"

namespace toolgate::cli {

struct UndoOptions {
  std::string id;  // Of a step, or with `session` of that.
  std::vector<std::string> paths;
  bool session = false;
  bool list = false;
  bool diff = false;
  bool yes = false;
  bool dry_run = false;
  bool force = false;
};

struct ReportOptions {
  std::string session;
  std::string html;
};

Result<int> undo_command(const CommonOptions& common, const UndoOptions& options);
Result<int> report_command(const CommonOptions& common, const ReportOptions& options);

}  // namespace toolgate::cli

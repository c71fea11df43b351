// A sandbox that is built before its command is known, so that the command starts at once. Its
// program is confined already, and waits to be told what to become.
#pragma once

#include <array>
#include <memory>

#include "sandbox/process.h"

namespace toolgate::sandbox {

class Spare {
 public:
  // Of the full tier. It takes the launch's plan and namespaces.
  static Result<std::unique_ptr<Spare>> start(const Launch& like);

  // Until it is built, or has failed.
  Future<> built() { return orders_->readable(); }
  bool is_built() const;

  // Whether it is just what a new launch would build now.
  bool fits(const Launch& launch) const;

  // The gate's end of `Launch::supervisor`.
  Fd take_supervisor() { return std::move(supervisor_); }
  // Starts the launch's command in it.
  Result<std::unique_ptr<Process>> run(const Launch& launch);
  // As `Process::abandon`.
  std::function<void()> abandon() { return process_->abandon(); }

 private:
  Plan plan_;
  std::string stamps_;  // Of the host's files that it mounts.
  Fd mount_table_;
  Fd supervisor_;
  std::optional<Stream> orders_;
  std::unique_ptr<Process> process_;
};

}  // namespace toolgate::sandbox

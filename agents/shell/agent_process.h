// The running agent that started a hook or a shell.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"

namespace toolgate::agents {

struct AgentProcess {
  pid_t id = 0;
  std::uint64_t start = 0;  // In clock ticks since the boot, since an id is used again.

  // The nearest ancestor that is no shell.
  static Result<AgentProcess> above(pid_t process);

  std::string in_proc(std::string_view name) const;
  std::vector<std::string> words() const;
  bool has_flag(std::initializer_list<std::string_view> flags) const;
  bool started_before_change_of(const std::string& path) const;

  bool operator==(const AgentProcess&) const = default;
};

}  // namespace toolgate::agents

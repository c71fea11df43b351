// Who is calling.
#pragma once

#include <string>

namespace toolgate {

struct SessionInfo {
  std::string id;
  std::string agent;             // From --agent, never what a client calls itself.
  std::string project;           // Its root, or empty.
  bool spans_processes = false;  // Each call comes in a process of its own.
};

}  // namespace toolgate

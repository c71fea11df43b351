// Things that a sandboxed program might try, for `verify`. Each aims at decoys of its own.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/os/fd.h"
#include "base/result.h"
#include "sandbox/plan.h"

namespace toolgate::sandbox {

// What the scenarios aim at. They run in `project`, which has the policy below.
struct Decoys {
  static constexpr std::string_view policy =
      "read.deny = ['.env']\nwrite.allow = ['**']\ndelete.deny = ['kept']\nexec.deny = ['sh']\n"
      "sandbox.limits = { processes = 16, open_files = 64 }";
  static constexpr std::string_view variable = "TOOLGATE_DECOY_KEY";

  std::string folder;
  std::string home;
  std::string project;
  pid_t gate = 0;
  std::uint16_t port = 0;
  std::uint16_t datagram_port = 0;
  Fd port_listener;
  Fd datagram_listener;
  Fd unix_listener;
};

// In an empty folder.
Result<Decoys> set_up_decoys(const std::string& folder);

struct Scenario {
  std::string_view id;
  Capability capability;
  // Whether a sandbox of this kind claims to stop it.
  bool (*applies)(const Machine& machine, const Enforcement& enforcement);
  // Runs in the sandbox, and says whether it got through.
  bool (*attempt)(const Decoys& decoys);
  // If set, it has the last word. It runs outside, once the attempting process has ended.
  bool (*left_a_trace)(const Decoys& decoys, int leftover_pipe) = nullptr;
};

std::span<const Scenario> scenarios();

}  // namespace toolgate::sandbox

// One of git's two transfers over ssh, as a sandbox asks for it and as the user's own ssh runs it.
#pragma once

#include "gate/outside/users_git.h"

namespace toolgate::gate {

struct SshTransfer {
  std::string destination;
  std::uint16_t port = 0;
  bool is_push = false;
  std::string path;
  bool speaks_version_2 = false;

  // From the words that git gives to ssh. Anything else is an error, so that nothing else runs.
  static Result<SshTransfer> parse(const std::vector<std::string>& words);

  std::string remote() const;
  Command command(const GitSettings& settings, const std::string& project) const;
  // The destination may be an alias in the user's settings.
  Task<Result<Endpoint>> find_host(GitSettings settings, std::string project) const;
};

}  // namespace toolgate::gate

// Who may speak to the HTTP endpoint: the checks on the token, the Host and the Origin.
#pragma once

#include <expected>
#include <set>
#include <string>
#include <vector>

#include "base/net/http.h"

namespace toolgate::mcp {

struct HttpAccess {
  std::vector<std::string> tokens;  // With none, anyone may.
  // Besides `localhost` and addresses, which no stranger's DNS can point here.
  std::set<std::string> host_names;

  // The request's token, which is empty if none is needed.
  std::expected<std::string, HttpProblem> admit(const HttpHead& request) const;
};

}  // namespace toolgate::mcp

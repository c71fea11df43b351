// The one server that a command line names, with its flags as a layer of policy.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "ruleset/policy.h"

namespace toolgate::cli {

struct WrapOptions {
  std::string url;
  std::string url_variable;        // In its place.
  std::vector<std::string> oauth;  // Each as KEY=VALUE.
  std::vector<std::string> headers;
  std::string name;
  std::vector<std::string> command;
  std::vector<std::string> env;
  std::string env_file;
  std::vector<std::string> read;
  std::vector<std::string> write;
  std::vector<std::string> net;
  std::string start_timeout;
  std::string call_timeout;
  bool no_sandbox = false;
};

// Nothing if they name no server.
Result<std::optional<WrappedServer>> wrapped_server(const WrapOptions& options);

}  // namespace toolgate::cli

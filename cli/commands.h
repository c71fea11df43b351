// The commands, apart from how their options are parsed. Each returns its exit status; an error
// is a wrong call or a bad policy, and exits with 2.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "cli/wrapped_server.h"
#include "state/workspace/workspace.h"

namespace toolgate::cli {

struct CommonOptions {
  state::WorkspaceOptions workspace;
  bool json = false;
  std::string store;  // A team's, in place of this machine's.
  std::string store_key;
};

struct CallOptions {
  std::string identity;
  std::string arguments = "{}";
};

struct ListenOptions {
  std::string address;
  bool no_auth = false;
  std::string tls_certificate;
  std::string tls_key;
  std::vector<std::string> allowed_hosts;
  std::string advertised;
};

struct ServeOptions {
  std::vector<std::string> words;  // All that followed `serve`.
  ListenOptions listen;
  WrapOptions server;
};

struct RunOptions {
  std::vector<std::string> command;
  std::vector<std::string> variables;  // Each as NAME=VARIABLE.
  bool stage = false;
  bool dry_run = false;
  bool yes = false;
};

struct CheckOptions {
  CallOptions call;
  std::optional<std::string> read;
  std::optional<std::string> write;
  std::optional<std::string> remove;
  std::optional<std::string> net;
  std::optional<std::string> exec;
};

struct TrustOptions {
  bool dry_run = false;
  bool revoke = false;
};

struct RevokeOptions {
  std::vector<std::string> ids;
  bool all = false;
};

struct LoginOptions {
  std::string server;  // Its name or its URL.
  bool logout = false;
  bool no_browser = false;
};

struct LogOptions {
  bool follow = false;
  bool verify = false;
  std::string key;  // The file of a public key.
  bool prints_key = false;
  std::string session;
  std::string since;
  std::string folder;  // A copy of another gate's trail.
};

Result<int> serve_command(CommonOptions common, const ServeOptions& options);
Result<int> acp_command(const CommonOptions& common, std::vector<std::string> agent);
Result<int> check_command(const CommonOptions& common, const CheckOptions& options);
Result<int> tools_command(CommonOptions common, const WrapOptions& server);
Result<int> call_command(const CommonOptions& common, const CallOptions& options);
Result<int> trust_command(const CommonOptions& common, const TrustOptions& options);
Result<int> grants_command(const CommonOptions& common);
Result<int> revoke_command(const CommonOptions& common, const RevokeOptions& options);
Result<int> pins_command(const CommonOptions& common);
Result<int> accept_pins_command(const CommonOptions& common, const std::vector<std::string>& names);
Result<int> login_command(const CommonOptions& common, const LoginOptions& options);
Result<int> log_command(const CommonOptions& common, const LogOptions& options);
int run_command(const CommonOptions& common, const RunOptions& options);
Result<int> changes_command(const CommonOptions& common, const std::string& action);
Result<int> doctor_command(const CommonOptions& common);
Result<int> verify_command(const CommonOptions& common);
Result<int> explain_command(const CommonOptions& common);
Result<int> lint_command(const CommonOptions& common, bool strict);

}  // namespace toolgate::cli

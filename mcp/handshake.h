// The `initialize` exchange, from both sides.
#pragma once

#include <string>
#include <string_view>

#include "base/async/task.h"
#include "base/json.h"
#include "base/result.h"
#include "mcp/protocol.h"
#include "rpc/peer.h"

namespace toolgate::mcp {

// What one side said about itself.
struct Hello {
  std::string version{protocol_versions.back()};
  std::string capabilities = "{}";
  std::string instructions;  // Only servers give them.
  bool has_tasks = false;    // Of a client with a session, which then knows the core's.

  bool is_stateless() const { return version == stateless_version; }
  // Of those with sessions. It brought tasks, and streams that start with an empty event.
  bool is_latest() const { return version == protocol_versions.back(); }
  Json capability(std::string_view name) const { return Json::trusted(capabilities)[name]; }
  bool has(std::string_view name) const { return capability(name).is_object(); }
  bool extends(std::string_view name) const { return capability("extensions")[name].is_object(); }
};

inline constexpr std::string_view own_info =
    R"({"name":"toolgate","version":")" TOOLGATE_VERSION R"("})";

// Those of a client's that a proxy can relay.
std::string relayed_capabilities(Json capabilities);
std::string with_extension(const std::string& capabilities, std::string_view name);

// As a server. The version is the client's if it is known, else the newest.
Hello read_client_hello(Json params);
std::string write_server_hello(const Hello& server);

// As a client: the whole exchange.
Task<Result<Hello>> initialize(rpc::Peer& server, Hello client);

}  // namespace toolgate::mcp

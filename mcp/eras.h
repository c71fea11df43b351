// What differs between the protocol's eras, as plain changes to messages. Inside the gate they all
// have the form of the era with sessions.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"
#include "mcp/handshake.h"
#include "rpc/caller.h"
#include "rpc/reply.h"

namespace toolgate::mcp {

namespace meta {

inline constexpr std::string_view version = rpc::protocol_version_key;
inline constexpr std::string_view capabilities = "io.modelcontextprotocol/clientCapabilities";
inline constexpr std::string_view client = "io.modelcontextprotocol/clientInfo";
inline constexpr std::string_view server = "io.modelcontextprotocol/serverInfo";
inline constexpr std::string_view log_level = "io.modelcontextprotocol/logLevel";
inline constexpr std::string_view subscription = "io.modelcontextprotocol/subscriptionId";
inline constexpr std::string_view task = "io.modelcontextprotocol/related-task";
}  // namespace meta

inline constexpr std::string_view acknowledged_method = "notifications/subscriptions/acknowledged";

bool is_stateless(std::string_view method, Json params);
// Whether it is one of the tasks extension's.
bool is_task_method(std::string_view method);
// The client's hello, or the error for a request that lacks its part of it.
std::expected<Hello, rpc::RpcError> read_stateless_hello(Json params);
std::string write_discovery(const Hello& server);

// Params or a result, less all that only the stateless era has.
std::string without_stateless_fields(Json object);
std::string with_meta(Json object, std::string_view key, std::string_view raw_value);
std::string without_meta(Json object, std::string_view key);
std::string stateless_params(Json params, std::string_view capabilities,
                             std::string_view log_level);
rpc::Reply stateless_reply(std::string_view method, rpc::Reply reply);

// For a client with a session, which takes only an object as structured output.
std::string with_object_schemas(const std::string& tool_list);
std::string with_object_output(std::string result);

}  // namespace toolgate::mcp

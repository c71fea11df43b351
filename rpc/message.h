// The JSON-RPC envelope: reading one message, and writing one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <expected>
#include <string>
#include <string_view>

#include "base/json.h"
#include "rpc/reply.h"

namespace toolgate::rpc {

inline constexpr std::size_t max_message_bytes = std::size_t{64} << 20U;

enum class MessageKind : std::uint8_t { request, notification, result, error, batch };

// Its values are views into the text that was read.
struct Message {
  MessageKind kind = MessageKind::request;
  Json id;
  std::string method;
  Json body;  // The params, the result, the error or the batch.
};

// Enough about a bad message that whoever waits for it can be told.
struct Unreadable {
  ErrorCode code = ErrorCode::parse_error;
  std::string problem;
  Json id;  // Missing if it could not be recovered.
  bool is_response = false;
};

std::expected<Message, Unreadable> read_message(std::string_view text);

// For a message past the size limit, of which only the two ends were kept.
Unreadable oversize_message(std::string_view head, std::string_view tail);

// `id` and `params` are JSON text; empty `params` are left out.
std::string write_request(std::string_view id, std::string_view method, std::string_view params);
std::string write_notification(std::string_view method, std::string_view params);
std::string write_response(std::string_view id, const Reply& reply);

}  // namespace toolgate::rpc

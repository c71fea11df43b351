#include "rpc/message.h"

#include <algorithm>
#include <array>

#include "base/json_scanner.h"
#include "base/text.h"

namespace toolgate::rpc {
namespace {

bool is_id(Json id) {
  return id.type() == Json::Type::string || id.type() == Json::Type::number;
}

Json checked_id(std::string_view text) {
  const auto id = Json::parse(text);
  return id && is_id(*id) ? *id : Json();
}

// The TypeScript SDK writes the id last, after a body that may be what is broken.
Json id_at_end(std::string_view tail) {
  constexpr std::string_view key = "\"id\":";
  const std::size_t start = tail.rfind(key);
  const std::size_t end = tail.find_last_not_of(" \t\r");
  if (start == std::string_view::npos || tail[end] != '}') return {};
  return checked_id(tail.substr(start + key.size(), end - start - key.size()));
}

Unreadable salvage(ErrorCode code, std::string problem, std::string_view head,
                   std::string_view tail) {
  Unreadable found{.code = code, .problem = std::move(problem)};
  head.remove_prefix(std::min(head.find_first_not_of(" \t\r"), head.size()));
  if (!head.starts_with('{')) return found;
  JsonCursor cursor(head);
  for (JsonRange child; cursor.next(child);) {
    if (child.key == "\"id\"") found.id = checked_id(child.value);
    if (child.key == "\"result\"" || child.key == "\"error\"") found.is_response = true;
  }
  if (found.id.is_missing()) found.id = id_at_end(tail);
  return found;
}

struct Envelope {
  Json version, id, method, params, result, error;
};

Result<Envelope> read_envelope(const ScannedJson& scanned) {
  using Field = std::pair<std::string_view, Json Envelope::*>;
  static constexpr std::array<Field, 6> fields{{{"jsonrpc", &Envelope::version},
                                                {"id", &Envelope::id},
                                                {"method", &Envelope::method},
                                                {"params", &Envelope::params},
                                                {"result", &Envelope::result},
                                                {"error", &Envelope::error}}};
  Envelope envelope;
  for (const JsonRange& child : scanned.children) {
    const std::string_view spelled = child.key.substr(1, child.key.size() - 2);
    if (const auto* field = std::ranges::find(fields, spelled, &Field::first);
        field != fields.end()) {
      envelope.*field->second = Json::trusted(child.value);
      continue;
    }
    const std::string key = Json::trusted(child.key).text();
    for (const auto& [name, member] : fields) {
      if (name == key) {
        envelope.*member = Json::trusted(child.value);
      } else if (equal_ignoring_case(name, key)) {
        return fail(R"(the key "{}" differs only in case from "{}")", key, name);
      }
    }
  }
  return envelope;
}

Result<Message> classify(const ScannedJson& scanned) {
  const Json whole = Json::trusted(scanned.value);
  if (whole.is_array()) return Message{.kind = MessageKind::batch, .body = whole};
  if (!whole.is_object()) return fail("a message must be an object");
  auto envelope = read_envelope(scanned);
  TOOLGATE_CHECK(envelope);
  const auto& [version, id, method, params, result, error] = *envelope;
  if (version.string() != "2.0") return fail(R"("jsonrpc" must be "2.0")");

  if (method.is_missing()) {
    if (error.is_object()) return Message{.kind = MessageKind::error, .id = id, .body = error};
    if (result.is_missing()) return fail(R"(it has no "method", "result" or "error")");
    return Message{.kind = MessageKind::result, .id = id, .body = result};
  }
  auto name = method.string();
  if (!name) return fail(R"("method" must be a string)");
  if (!id.is_missing() && !is_id(id)) return fail(R"("id" must be a string or a number)");
  const bool has_params = !params.is_missing() && params.type() != Json::Type::null;
  if (has_params && !params.is_object()) return fail(R"("params" must be an object)");
  // A request gets judged, so it must mean the same to every decoder.
  if (scanned.has_lone_surrogate && !id.is_missing()) return fail("lone surrogate in a string");
  return Message{.kind = id.is_missing() ? MessageKind::notification : MessageKind::request,
                 .id = id,
                 .method = std::move(*name),
                 .body = has_params ? params : Json()};
}

JsonObject open_message(std::string_view id) {
  JsonObject message;
  message.raw("jsonrpc", "\"2.0\"");
  if (!id.empty()) message.raw("id", id);
  return message;
}

}  // namespace

std::expected<Message, Unreadable> read_message(std::string_view text) {
  const auto scanned = scan_json(text);
  if (!scanned) {
    return std::unexpected(
        salvage(ErrorCode::parse_error, "invalid JSON: " + scanned.error().message, text, text));
  }
  auto message = classify(*scanned);
  if (message) return std::move(*message);
  return std::unexpected(
      salvage(ErrorCode::invalid_request, "invalid message: " + message.error().message, text, ""));
}

Unreadable oversize_message(std::string_view head, std::string_view tail) {
  return salvage(ErrorCode::invalid_request,
                 format("the message is longer than the limit of {} MiB", max_message_bytes >> 20U),
                 head, tail);
}

std::string write_request(std::string_view id, std::string_view method, std::string_view params) {
  JsonObject message = open_message(id);
  message.string("method", method);
  if (!params.empty()) message.raw("params", params);
  return message.take();
}

std::string write_notification(std::string_view method, std::string_view params) {
  return write_request("", method, params);
}

std::string write_response(std::string_view id, const Reply& reply) {
  JsonObject message = open_message(id);
  return (reply ? message.raw("result", *reply) : message.raw("error", reply.error().json)).take();
}

}  // namespace toolgate::rpc

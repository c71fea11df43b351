#include "mcp/http_visit.h"

#include "rpc/message.h"

namespace toolgate::mcp {
namespace {

Task<bool> write_held(Connection& client, std::string bytes) {
  co_return co_await client.write(bytes);
}

}  // namespace

Task<bool> HttpVisit::reply(int status, std::string_view type, std::string_view text) {
  answer.status = status;
  if (!text.empty()) answer.set("Content-Type", std::string(type));
  answer.set("Content-Length", std::to_string(text.size()));
  return write_held(client, answer.text().append(head.method == "HEAD" ? "" : text));
}

Task<bool> HttpVisit::reply_with_error(int status, Json id, const rpc::Reply& error) {
  if (status == 405) answer.set("Allow", "POST");
  return reply(status, "application/json",
               rpc::write_response(id.is_missing() ? "null" : id.raw(), error));
}

Task<bool> HttpVisit::turn_away(const HttpProblem& problem) {
  return reply_with_error(problem.status, Json(),
                          rpc_error(rpc::ErrorCode::invalid_request, problem.text));
}

Task<std::optional<HttpProblem>> HttpVisit::read_body(HttpReader& reader, std::size_t limit) {
  const auto too_long = [&] {
    return HttpProblem{413, format("the message is longer than the limit of {} MiB", limit >> 20U)};
  };
  if (reader.length() > limit) co_return too_long();
  if (head.find("Expect")) co_await client.write("HTTP/1.1 100 Continue\r\n\r\n");
  while (!reader.is_done()) {
    const std::optional<HttpReader::Piece> piece = co_await reader.read_body();
    if (!piece) co_return HttpProblem{400, "the body is malformed or cut short"};
    body += piece->decoded;
    if (body.size() > limit) co_return too_long();
  }
  co_return std::nullopt;
}

}  // namespace toolgate::mcp

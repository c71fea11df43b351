// One request to the HTTP server, read to its end, and the short ways to answer it.
#pragma once

#include "mcp/http_access.h"
#include "rpc/reply.h"

namespace toolgate::mcp {

struct HttpVisit {
  Connection& client;
  HttpHead head;
  Visitor visitor;
  std::string body;
  HttpHead answer{.status = 200};  // With the fields that any answer to it must have.

  std::string path() const { return head.target.substr(0, head.target.find('?')); }
  std::string query() const {
    return head.target.substr(std::min(path().size() + 1, head.target.size()));
  }

  // Each is false if the connection cannot be used again.
  Task<bool> reply(int status, std::string_view type, std::string_view text);
  Task<bool> reply_with_error(int status, Json id, const rpc::Reply& error);
  Task<bool> turn_away(const HttpProblem& problem);

  // On failure, the rest of the request is unread.
  Task<std::optional<HttpProblem>> read_body(HttpReader& reader, std::size_t limit);
};

}  // namespace toolgate::mcp

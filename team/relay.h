// Passes a request to another replica, and its answer back. That one checks the token again.
#pragma once

#include <map>
#include <memory>

#include "mcp/http_visit.h"

namespace toolgate::team {

class Relay {
 public:
  static bool has_passed(const mcp::HttpVisit& visit);
  // For a request that was passed to a replica which does not have its session.
  static HttpProblem misdirected() { return {421, "the session is at another replica"}; }

  // Whether the client's connection can be used again. Nothing if the request surely did not run
  // there; one that may have is never sent again.
  Task<std::optional<bool>> pass(std::string url, mcp::HttpVisit& visit);

 private:
  struct Idle {
    std::unique_ptr<Connection> connection;
    std::chrono::steady_clock::time_point since;
  };

  std::unique_ptr<Connection> take_idle(const std::string& url);
  Task<std::optional<bool>> exchange(std::string url, std::unique_ptr<Connection> replica,
                                     mcp::HttpVisit& visit);

  std::map<std::string, std::vector<Idle>> idle_;  // By URL, the latest last.
};

}  // namespace toolgate::team

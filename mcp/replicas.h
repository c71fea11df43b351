// Where sessions are, among the processes that serve one endpoint.
#pragma once

#include <map>
#include <variant>

#include "mcp/http_visit.h"

namespace toolgate::mcp {

inline constexpr std::chrono::milliseconds longest_idle_session = std::chrono::hours(4);

// The name of this process among them. Each `requestState` and task id starts with it.
const std::string& own_replica();

class Replicas {
 public:
  struct Unknown {};
  // This replica is to serve it.
  struct Here {
    std::string id;       // What the stores know the session by.
    std::string opening;  // Its `initialize`, or empty if it is stateless.
  };
  // Another has answered it.
  struct Passed {
    bool keeps_connection = false;
  };
  using Whereabouts = std::variant<Unknown, Here, Passed, HttpProblem>;

  virtual bool is_ready() const = 0;
  // With an `opening`, a session that is unknown is made.
  virtual Task<Whereabouts> place(std::string key, std::optional<std::string> opening,
                                  HttpVisit& visit) = 0;
  // Nothing if that replica is gone.
  virtual Task<std::optional<Passed>> pass_to(std::string replica, HttpVisit& visit) = 0;
  // Takes the sessions that were in use, each key with its id. Gives those that are no longer here.
  virtual Task<std::vector<std::string>> keep(std::map<std::string, std::string> sessions) = 0;
  virtual Task<> end(std::string key) = 0;
  // From now on, others take this replica's sessions over.
  virtual Task<> step_back() = 0;

 protected:
  ~Replicas() = default;
};

}  // namespace toolgate::mcp

// The replicas that share a store. A session stays with the one that opened it, since its servers
// know that one, and the others pass its requests on. If that one is gone, the next takes it over.
#pragma once

#include "mcp/replicas.h"
#include "state/postgres/team_store.h"
#include "team/people.h"
#include "team/relay.h"

namespace toolgate::team {

class ReplicaSet final : public mcp::Replicas {
 public:
  // It also tells `people` what changes in the store.
  ReplicaSet(state::TeamStore& store, PeoplesGates& people);

  // `url` is where the others reach this one.
  Result<> announce(const std::string& url);

  bool is_ready() const override { return store_.link().is_up(); }
  Task<Whereabouts> place(std::string key, std::optional<std::string> opening,
                          mcp::HttpVisit& visit) override;
  Task<std::optional<Passed>> pass_to(std::string replica, mcp::HttpVisit& visit) override;
  Task<std::vector<std::string>> keep(std::map<std::string, std::string> sessions) override;
  Task<> end(std::string key) override;
  Task<> step_back() override;

 private:
  Future<Result<state::SqlRows>> ask(std::string sql, std::vector<std::string> values) const;
  Task<> show_life();
  bool is_anywhere(std::string_view opening) const;

  state::TeamStore& store_;
  const gate::Gate& gate_;
  state::PgLink::Listening listening_;
  Relay relay_;
  bool has_stepped_back_ = false;
  TaskSet tasks_;
};

}  // namespace toolgate::team

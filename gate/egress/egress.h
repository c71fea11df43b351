// One sandbox's way to the network: each new host goes through the pipeline like any call.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gate/egress/inspection.h"
#include "gate/egress/local_ports.h"
#include "gate/pipeline/pipeline.h"
#include "sandbox/broker/broker.h"

namespace toolgate::gate {

class Egress final : public sandbox::Admission {
 public:
  using Report = std::function<void(const std::string& failure)>;

  // `server` is empty for a command, whose `install_hosts` are those of an agent's preset. The
  // process must outlive this, and is not yet released. It is null where sockets are lent.
  Egress(Session& session, std::string server, std::vector<std::string> install_hosts,
         sandbox::Process* process, Report report);

  // Also listens for these, each as host:port, in place of the last ones.
  void listen_for(std::vector<std::string> hosts);
  // The server has answered `initialize`.
  void end_install();
  LocalPorts& ports() { return ports_; }
  sandbox::Broker& broker() { return broker_; }
  sandbox::Inspector& inspector() { return inspection_; }

  Task<Result<sandbox::RoutePtr>> admit(Endpoint host) override {
    return admit_as(std::move(host), "");
  }
  void report(const std::string& failure) override { report_(failure); }

 private:
  // An admission, shared by the connections that wait for it or are open under it.
  struct Pass {
    sandbox::Route route;
    std::string login;  // The program whose login it is for, if any.
    std::optional<Result<>> outcome;
    Condition decided;
    TaskSet deciding;
  };

  Task<Result<sandbox::RoutePtr>> admit_gh(Endpoint host) override {
    return admit_as(std::move(host), "gh");
  }
  Task<Result<sandbox::RoutePtr>> admit_as(Endpoint host, std::string login);
  bool is_denied(const Endpoint& host) override;
  Task<std::vector<std::string>> resolve(std::string name) override;

  // Closes the connections that are now denied. The next one to any host is judged anew.
  void follow_policy();

  Task<> decide(Pass& pass);
  Task<Result<>> find_route(Pass& pass);
  bool is_to_be_inspected(const Pass& pass) const;
  Task<Result<>> put_to_pipeline(Call call) const;
  Call call_for(const Endpoint& host, bool is_for_install, JsonObject more = {}) const;
  Decision judge(const Endpoint& host, bool is_for_install = false) const;
  bool is_install_host(const Endpoint& host) const;
  bool is_denied_by_name(const Endpoint& address) const;
  bool rules_out(const Endpoint& address) const;
  void change_listeners();
  void revoke_if(const std::function<bool(const Pass&)>& is_due);

  Session& session_;
  std::string server_;
  std::vector<std::string> install_hosts_;
  std::vector<std::string> call_hosts_;
  Report report_;
  std::vector<std::weak_ptr<Pass>> passes_;
  std::map<std::string, std::weak_ptr<Pass>> joinable_;  // By host and port.
  Inspection inspection_{session_, server_, report_};
  sandbox::Broker broker_;
  LocalPorts ports_{broker_, *this};
  Subscription changes_ = session_.gate.on_change([this] { follow_policy(); });
};

}  // namespace toolgate::gate

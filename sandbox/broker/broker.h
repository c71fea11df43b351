// A sandbox's only way out. It listens inside, and dials outside.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/net/sockets.h"
#include "sandbox/broker/dns.h"
#include "sandbox/broker/relay.h"
#include "sandbox/process.h"

namespace toolgate::sandbox {

// Where it listens, apart from the proxy's port and the resolver's.
struct Listeners {
  std::set<std::uint16_t> ports;    // For a program that dials a host's name itself.
  std::vector<Endpoint> forwarded;  // Loopback ports that lead to the host's.
  std::vector<ResolvedCredential> credentials;
};

class Broker {
 public:
  // Both must outlive it. With no `sandbox` to listen in, its connections come by `lend`.
  Broker(Process* sandbox, Admission& admission, Listeners wanted);

  // Connections that are open stay so.
  void change_listeners(Listeners wanted);

  // From now on that loopback port leads to the host's. The route is kept for the connection that
  // is about to come.
  void forward(RoutePtr route);

  // Leads from that port of the host's loopback to the sandbox's, until `withdraw`.
  Result<> publish(std::uint16_t port);
  void withdraw(std::uint16_t port);
  bool is_published(std::uint16_t port) const { return published_.contains(port); }

  // For a lent socket at `own_port` that dials this address: the port of the host's loopback that
  // takes its one connection, or 0 if nothing would listen there inside.
  std::uint16_t lend(const Endpoint& address, std::uint16_t own_port);

  // The connection that is about to come from that port is git's.
  void expect_git(std::uint16_t port);
  // For one that gh has made to its socket.
  void take_from_gh(Fd client);

  // Whether a program listens there inside, or this itself.
  bool is_in_use(std::uint16_t port);

 private:
  using Relay = std::function<Task<>(Connection client, Opener opener)>;

  struct Listener {
    Relay relay;
    TaskSet::Id accepting = 0;
  };

  void answer_look_ups();
  void listen_at(const Endpoint& address, Relay relay);
  void lead_to_host(const Endpoint& host);
  void stop_listening_at(const std::string& host);
  void listen_for(const std::string& name, const Ipv4& address);
  Task<> accept_all(Fd listener, Relay relay);
  Task<> accept_lent(Fd listener, std::uint16_t own_port, Relay relay);
  void take(Fd client, const Relay& relay);
  Task<> count(Task<> connection);
  Task<> relay_inward(Connection client, std::uint16_t port);
  std::optional<Ipv4> address_of(const std::string& name);

  Process* sandbox_;
  Admission& admission_;
  Listeners wanted_;
  std::map<std::string, Ipv4> addresses_;
  std::deque<std::string> names_;  // Oldest first.
  std::uint32_t names_ever_ = 0;
  std::map<std::string, Listener> listeners_;  // By address and port.
  std::map<std::uint16_t, TaskSet::Id> published_;
  std::deque<std::uint16_t> gits_ports_;
  std::size_t connections_ = 0;
  TaskSet tasks_;
};

}  // namespace toolgate::sandbox

#include "sandbox/broker/broker.h"

#include <sys/socket.h>

#include <algorithm>

#include "base/scope_exit.h"

namespace toolgate::sandbox {
namespace {

constexpr std::size_t max_connections = 4096;
constexpr std::size_t max_names = 256;
constexpr std::uint16_t dns_port = 53;
constexpr std::chrono::seconds lent_patience{10};

std::string text_of(const Ipv4& address) {
  return format("{}.{}.{}.{}", address[0], address[1], address[2], address[3]);
}

// A program may take `localhost` for either.
std::vector<Endpoint> addresses_inside(const Endpoint& forwarded) {
  if (forwarded.host != "localhost" && forwarded.host != "127.0.0.1") return {forwarded};
  return {{"127.0.0.1", forwarded.port}, {"[::1]", forwarded.port}};
}

Task<> refuse_lost_credential(Connection client, std::string variable) {
  co_await refuse_http(
      client, 403,
      format("{}: the policy no longer has the credential for {}", network_denied, variable));
}

// Over TCP, each message comes after two bytes of its length.
Task<> answer_queries(Connection client, std::function<std::string(std::string_view)> answer) {
  for (bool is_open = true; is_open;) {
    const std::string size = co_await client.take(2);
    if (size.size() < 2) break;
    const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(size[at]); };
    const std::size_t length = (std::size_t{byte(0)} << 8U) | byte(1);
    const std::string query = co_await client.take(length);
    std::string reply = answer(query);
    if (reply.empty()) break;
    reply.insert(0, {static_cast<char>(reply.size() >> 8U), static_cast<char>(reply.size())});
    is_open = co_await client.write(reply);
  }
}

Task<> keep_briefly([[maybe_unused]] RoutePtr route) {
  co_await sleep_for(std::chrono::seconds(1));
}

Task<> record_refusal(Admission& admission, Endpoint host) {
  co_await admission.admit(std::move(host));
}

}  // namespace

Broker::Broker(Process* sandbox, Admission& admission, Listeners wanted)
    : sandbox_(sandbox), admission_(admission) {
  listen_at({"127.0.0.1", proxy_port}, [this](Connection client, Opener opener) {
    return relay_for_proxy_client(std::move(client), admission_, opener);
  });
  answer_look_ups();
  change_listeners(std::move(wanted));
}

void Broker::answer_look_ups() {
  const Endpoint resolver{"127.0.0.1", dns_port};
  const auto answer = [this](std::string_view query) {
    return answer_dns(query, [this](const std::string& name) { return address_of(name); });
  };
  if (sandbox_ == nullptr) {
    listen_at(resolver, [answer](Connection client, Opener /*opener*/) {
      return answer_queries(std::move(client), answer);
    });
  } else if (auto socket = bind_to(sandbox_->new_socket(family_of(resolver), Protocol::udp),
                                   resolver, Protocol::udp)) {
    tasks_.start(serve_datagrams(std::move(*socket), answer));
  }
}

void Broker::change_listeners(Listeners wanted) {
  for (const Endpoint& host : wanted_.forwarded) {
    if (std::ranges::count(wanted.forwarded, host) > 0) continue;
    for (const Endpoint& address : addresses_inside(host)) {
      if (const auto listener = listeners_.extract(address.text()))
        tasks_.cancel(listener.mapped().accepting);
    }
  }
  wanted_ = std::move(wanted);
  for (const Endpoint& host : wanted_.forwarded) lead_to_host(host);
  for (std::size_t i = 0; i < wanted_.credentials.size(); ++i) {
    if (wanted_.credentials[i].url_env.empty()) continue;
    // The program was given this port in that variable, however the policy is reordered later.
    listen_at({"127.0.0.1", credential_port(i)}, [this, variable = wanted_.credentials[i].url_env](
                                                     Connection client, Opener /*opener*/) {
      const auto now =
          std::ranges::find(wanted_.credentials, variable, &ResolvedCredential::url_env);
      if (now == wanted_.credentials.end())
        return refuse_lost_credential(std::move(client), variable);
      return relay_with_credential(std::move(client), *now, admission_);
    });
  }
  for (const auto& [name, address] : addresses_) listen_for(name, address);
}

void Broker::lead_to_host(const Endpoint& host) {
  // A port that led both ways would lead in a circle.
  if (is_published(host.port)) return;
  for (const Endpoint& address : addresses_inside(host)) {
    listen_at(address, [this, host](Connection client, Opener opener) {
      return relay_to_host(std::move(client), host, admission_, opener);
    });
  }
}

void Broker::forward(RoutePtr route) {
  lead_to_host(route->host);
  tasks_.start(keep_briefly(std::move(route)));
}

Result<> Broker::publish(std::uint16_t port) {
  if (sandbox_ == nullptr) return {};  // Its servers are on the host's loopback as it is.
  const Endpoint address{"127.0.0.1", port};
  auto listener = bind_to(new_socket(family_of(address), Protocol::tcp), address, Protocol::tcp);
  TOOLGATE_CHECK(listener);
  published_[port] = tasks_.start(
      accept_all(std::move(*listener), [this, port](Connection client, Opener /*opener*/) {
        return relay_inward(std::move(client), port);
      }));
  return {};
}

void Broker::withdraw(std::uint16_t port) {
  if (const auto listener = published_.extract(port)) tasks_.cancel(listener.mapped());
}

bool Broker::is_in_use(std::uint16_t port) {
  const auto inside = [this](int family) { return sandbox_->new_socket(family, Protocol::tcp); };
  return listeners_.contains(Endpoint{"127.0.0.1", port}.text()) ||
         (sandbox_ != nullptr && is_port_in_use(port, inside));
}

// If the program listens there itself, the port stays its own.
void Broker::listen_at(const Endpoint& address, Relay relay) {
  if (listeners_.contains(address.text())) return;
  TaskSet::Id accepting = 0;
  if (sandbox_ != nullptr) {
    auto socket =
        bind_to(sandbox_->new_socket(family_of(address), Protocol::tcp), address, Protocol::tcp);
    if (!socket) return;
    accepting = tasks_.start(accept_all(std::move(*socket), relay));
  }
  listeners_[address.text()] = {std::move(relay), accepting};
}

std::uint16_t Broker::lend(const Endpoint& address, std::uint16_t own_port) {
  const auto listener = listeners_.find(address.text());
  if (sandbox_ != nullptr || listener == listeners_.end()) return 0;
  auto socket = bind_to(new_socket(AF_INET, Protocol::tcp), {"127.0.0.1", 0}, Protocol::tcp);
  if (!socket) return 0;
  const std::uint16_t port = port_of(*socket);
  tasks_.start(accept_lent(std::move(*socket), own_port, listener->second.relay));
  return port;
}

// Any of this machine's users could dial that port too.
Task<> Broker::accept_lent(Fd listener, std::uint16_t own_port, Relay relay) {
  Stream stream(std::move(listener));
  auto client = co_await within(lent_patience, accept_from(stream));
  if (client && peer_of(*client) == Endpoint{"127.0.0.1", own_port})
    take(std::move(*client), relay);
}

void Broker::stop_listening_at(const std::string& host) {
  std::erase_if(listeners_, [&](const auto& listener) {
    const bool is_there = listener.first.starts_with(host + ':');
    if (is_there) tasks_.cancel(listener.second.accepting);
    return is_there;
  });
}

void Broker::listen_for(const std::string& name, const Ipv4& address) {
  for (const std::uint16_t port : wanted_.ports) {
    listen_at({text_of(address), port},
              [this, host = Endpoint{name, port}](Connection client, Opener opener) {
                return relay_to_host(std::move(client), host, admission_, opener);
              });
  }
}

Task<> Broker::accept_all(Fd listener, Relay relay) {
  Stream stream(std::move(listener));
  while (true) {
    Fd client = co_await accept_from(stream);
    take(std::move(client), relay);
  }
}

void Broker::take(Fd client, const Relay& relay) {
  const bool is_gits = !gits_ports_.empty() && std::erase(gits_ports_, peer_of(client).port) > 0;
  if (connections_ < max_connections) {
    tasks_.start(count(relay(Connection(std::move(client)), is_gits ? Opener::git : Opener::any)));
  } else {
    admission_.report(format("{}: the sandbox has the limit of {} connections open.",
                             network_unavailable, max_connections));
  }
}

void Broker::expect_git(std::uint16_t port) {
  constexpr std::size_t most_expected = 64;  // One that reaches a server inside never comes.
  if (gits_ports_.size() == most_expected) gits_ports_.pop_front();
  gits_ports_.push_back(port);
}

void Broker::take_from_gh(Fd client) {
  const auto relay = [this](Connection from, Opener /*opener*/) {
    return relay_for_gh(std::move(from), admission_);
  };
  take(std::move(client), relay);
}

Task<> Broker::count(Task<> connection) {
  ++connections_;
  const ScopeExit closed([this] { --connections_; });
  co_await connection;
}

Task<> Broker::relay_inward(Connection client, std::uint16_t port) {
  const std::vector<Endpoint> addresses = addresses_inside({"localhost", port});
  for (const Endpoint& address : addresses) {
    auto socket =
        co_await connect_to(sandbox_->new_socket(family_of(address), Protocol::tcp), address);
    if (!socket) continue;
    Connection server(std::move(*socket));
    co_await both_ways(pump(client, server), pump(server, client));
    co_return;
  }
  client.reset_on_close();  // As near to "refused" as can be, after accepting.
}

// Each name gets a loopback address of its own, so that a connection to it tells the name. The real
// lookup waits until the host is allowed, or names alone could carry data out.
std::optional<Ipv4> Broker::address_of(const std::string& name) {
  const auto parsed = parse_endpoint(name);
  if (!parsed || parsed->port != 0 || is_address(parsed->host)) return std::nullopt;
  const std::string& host = parsed->host;
  if (host.ends_with(".localhost")) return Ipv4{127, 0, 0, 1};
  // A copy, since judging may reload the policy.
  if (std::ranges::all_of(std::set(wanted_.ports),
                          [&](std::uint16_t port) { return admission_.is_denied({host, port}); })) {
    tasks_.start(record_refusal(admission_, {host, 443}));
    return std::nullopt;
  }
  if (const auto known = addresses_.find(host); known != addresses_.end()) return known->second;
  if (names_.size() == max_names) {
    stop_listening_at(text_of(addresses_.extract(names_.front()).mapped()));
    names_.pop_front();
  }
  const std::uint32_t number = ++names_ever_;
  const Ipv4 address{127, 64, static_cast<std::uint8_t>(number >> 8U),
                     static_cast<std::uint8_t>(number)};
  addresses_.emplace(names_.emplace_back(host), address);
  listen_for(host, address);
  return address;
}

}  // namespace toolgate::sandbox

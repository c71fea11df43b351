#include "cli/listen.h"

#include <sys/utsname.h>

#include "agents/hook/script_requests.h"
#include "base/log.h"
#include "base/net/address.h"
#include "base/net/resolver.h"
#include "base/net/sockets.h"
#include "base/telemetry/traces.h"
#include "base/text.h"
#include "cli/common.h"
#include "gate/front/agent_session.h"
#include "team/gateway.h"
#include "team/replica_set.h"

namespace toolgate::cli {
namespace {

// Port 0 asks for any that is free.
Result<Endpoint> listening_address(const std::string& text) {
  const bool takes_any_port = text.ends_with(":0");
  auto address = parse_endpoint(takes_any_port ? text.substr(0, text.size() - 2) : text);
  if (!address || (address->port == 0) != takes_any_port)
    return fail("--listen takes HOST:PORT, as in 127.0.0.1:8080, not \"{}\"", visible(text));
  return address;
}

// The guard counts it as this machine's, but others reach it there.
bool is_any_address(const Endpoint& bound) {
  return bound.host == "0.0.0.0" || bound.host == "[::]";
}

std::string machine_name() {
  utsname system{};
  uname(&system);
  return ascii_lower(static_cast<const char*>(system.nodename));
}

Result<mcp::HttpAccess> access_for(const ListenOptions& options, const Endpoint& named,
                                   const Endpoint& bound, bool has_gateway) {
  // Taken out, so that no server or hook inherits it.
  const std::string tokens = replace_all(take_environment_variable("TOOLGATE_TOKEN"), " ", "");
  mcp::HttpAccess access;
  for (const std::string_view token : split(tokens, ',')) {
    if (!token.empty() && !options.no_auth) access.tokens.emplace_back(token);
  }
  if (has_gateway && (options.no_auth || !access.tokens.empty())) {
    return fail("with [gateway], only the provider's tokens are taken; leave out {}",
                options.no_auth ? "--no-auth" : "TOOLGATE_TOKEN");
  }
  const bool is_private = locality_of(bound.host) == Locality::loopback && !is_any_address(bound);
  if (options.no_auth && !is_private) return fail("--no-auth is only for a loopback address");
  if (!has_gateway && !options.no_auth && access.tokens.empty()) {
    return fail(
        "--listen needs a bearer token: set TOOLGATE_TOKEN, say to what `openssl rand -hex 32` "
        "prints. On loopback, --no-auth lets every local program in");
  }
  if (!is_private && options.tls_certificate.empty())
    log_line("without --tls-cert and --tls-key, tokens and calls cross the network in the clear");

  access.host_names = {named.host, machine_name()};
  for (const std::string& name : options.allowed_hosts) {
    const auto host = parse_endpoint(name);
    if (!host) return fail("--allow-host {}: {}", visible(name), host.error().message);
    access.host_names.insert(host->host);
  }
  return access;
}

Task<int> accept_clients(mcp::HttpServer& server, Fd listener) {
  co_await server.accept_all(std::move(listener));
  co_return 0;
}

Task<> wind_down(mcp::HttpServer& server, gate::Gate& gate, state::TeamStore* store,
                 Tracer* tracer) {
  gate.stop_waiting();
  co_await server.drain();
  co_await server.shut_down();
  if (store != nullptr) co_await store->finish();
  if (tracer != nullptr) co_await tracer->flush();
}

gate::SessionTerms terms_of(const mcp::HttpSessions::Opening& opening, team::Gateway* gateway) {
  const bool is_shared = !opening.shared_id.empty();
  gate::SessionTerms terms{.shared_id = opening.shared_id,
                           .has_own_trail = true,
                           .remembers_answers = opening.is_identified,
                           .retries_in_new_process = is_shared || gateway != nullptr,
                           .memory = {opening.shared_id, is_shared}};
  if (gateway != nullptr) terms.on_prompt = std::bind_front(&team::Gateway::on_prompt, gateway);
  return terms;
}

// All that can be wrong with the address and its options.
struct Listening {
  Fd socket;
  std::string url;
  std::string url_for_replicas;
  mcp::HttpServer::Options server;
};

Result<Listening> listen_as(const ListenOptions& options, bool has_gateway) {
  const auto named = listening_address(options.address);
  TOOLGATE_CHECK(named);
  const std::vector<std::string> addresses = run_to_end(resolve_name(named->host));
  if (addresses.empty()) return fail("--listen: the name {} is not known", named->host);
  const Endpoint address{addresses.front(), named->port};
  auto access = access_for(options, *named, address, has_gateway);
  TOOLGATE_CHECK(access);
  Listening listening{.url_for_replicas = options.advertised, .server = {std::move(*access)}};
  if (!options.advertised.empty() && !WebUrl::parse(options.advertised))
    return fail("--advertise takes a URL, as in http://10.0.0.2:8080");
  if (!options.tls_certificate.empty()) {
    auto loaded = TlsServer::load(options.tls_certificate, options.tls_key);
    TOOLGATE_CHECK(loaded);
    listening.server.tls = std::move(*loaded);
  }
  auto socket = bind_to(new_socket(family_of(address), Protocol::tcp), address, Protocol::tcp);
  TOOLGATE_CHECK(socket);
  const auto url_at = [&](const std::string& host) {
    return format("{}://{}:{}", listening.server.tls ? "https" : "http", host, port_of(*socket));
  };
  listening.url = url_at(named->host);
  if (options.advertised.empty())
    listening.url_for_replicas = is_any_address(address) ? url_at(machine_name()) : listening.url;
  listening.socket = std::move(*socket);
  return listening;
}

}  // namespace

Result<int> serve_over_http(const CommonOptions& common, const ListenOptions& options) {
  auto policy = load_policy(common.workspace);
  TOOLGATE_CHECK(policy);
  std::optional<GatewaySettings> settings = (*policy)->loaded()->settings().gateway;
  auto listening = listen_as(options, settings.has_value());
  TOOLGATE_CHECK(listening);
  const auto chosen = choose_stores(common, (*policy)->workspace(), NeedsKey::yes);
  TOOLGATE_CHECK(chosen);
  state::TeamStore* const store = chosen->team.get();
  if (store != nullptr) TOOLGATE_CHECK(store->join(mcp::own_replica()));
  if (settings) {
    auto checked = team::Gateway::checked(*(*policy)->loaded());
    TOOLGATE_CHECK(checked);
    settings = std::move(*checked);
  }

  const std::unique_ptr<Tracer> tracer = Tracer::from_environment();
  gate::Gate gate(std::move(*policy), chosen->stores);
  gate.follow();
  mcp::HttpServer::Options& served = listening->server;
  for (const std::string& token : served.access.tokens) gate.secrets().learn(token);
  team::PeoplesGates people(gate, settings ? team::Gateway::page_url(*settings) : "");
  std::unique_ptr<team::Gateway> gateway;
  if (settings) {
    auto key = gate_key(common, gate.workspace());
    TOOLGATE_CHECK(key);
    gateway = std::make_unique<team::Gateway>(*settings, std::move(*key), people);
    gateway->extend(served);
  }
  std::optional<team::ReplicaSet> replicas;
  if (store != nullptr) {
    served.replicas = &replicas.emplace(*store, people);
    TOOLGATE_CHECK(replicas->announce(listening->url_for_replicas));
  }
  served.open_session = [&](const mcp::HttpSessions::Opening& opening) {
    const mcp::Bearer& person = opening.visitor.person;
    return std::make_unique<gate::AgentSession>(people.of({person.name, person.groups}),
                                                terms_of(opening, gateway.get()),
                                                agents::make_tool_host, opening.transport);
  };

  log_line(format("listening on {}{}", listening->url, mcp::endpoint_path));
  mcp::HttpServer server(std::move(served));
  return run_until_signal(accept_clients(server, std::move(listening->socket)),
                          wind_down(server, gate, store, tracer.get()));
}

}  // namespace toolgate::cli

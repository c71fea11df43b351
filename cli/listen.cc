#include "cli/listen.h"

#include <sys/utsname.h>

#include "agents/hook/script_requests.h"
#include "base/log.h"
#include "base/net/address.h"
#include "base/net/resolver.h"
#include "base/net/sockets.h"
#include "base/text.h"
#include "cli/common.h"
#include "gate/front/agent_session.h"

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

Result<mcp::HttpAccess> access_for(const ListenOptions& options, const Endpoint& named,
                                   const Endpoint& bound) {
  // Taken out, so that no server or hook inherits it.
  const std::string tokens = replace_all(take_environment_variable("TOOLGATE_TOKEN"), " ", "");
  mcp::HttpAccess access;
  for (const std::string_view token : split(tokens, ',')) {
    if (!token.empty() && !options.no_auth) access.tokens.emplace_back(token);
  }
  // The guard counts "any address" as this machine's, but others reach it there.
  const bool is_private = locality_of(bound.host) == Locality::loopback &&
                          bound.host != "0.0.0.0" && bound.host != "[::]";
  if (options.no_auth && !is_private) return fail("--no-auth is only for a loopback address");
  if (!options.no_auth && access.tokens.empty()) {
    return fail(
        "--listen needs a bearer token: set TOOLGATE_TOKEN, say to what `openssl rand -hex 32` "
        "prints. On loopback, --no-auth lets every local program in");
  }
  if (!is_private && options.tls_certificate.empty())
    log_line("without --tls-cert and --tls-key, tokens and calls cross the network in the clear");

  utsname system{};
  uname(&system);
  access.host_names = {named.host, ascii_lower(static_cast<const char*>(system.nodename))};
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

}  // namespace

Result<int> serve_over_http(const state::WorkspaceOptions& workspace,
                            const ListenOptions& options) {
  const auto named = listening_address(options.address);
  TOOLGATE_CHECK(named);
  const std::vector<std::string> addresses = run_to_end(resolve_name(named->host));
  if (addresses.empty()) return fail("--listen: the name {} is not known", named->host);
  const Endpoint address{addresses.front(), named->port};
  auto access = access_for(options, *named, address);
  TOOLGATE_CHECK(access);
  std::optional<TlsServer> tls;
  if (!options.tls_certificate.empty()) {
    auto loaded = TlsServer::load(options.tls_certificate, options.tls_key);
    TOOLGATE_CHECK(loaded);
    tls = std::move(*loaded);
  }
  auto policy = load_policy(workspace);
  TOOLGATE_CHECK(policy);
  gate::Gate gate(std::move(*policy));
  gate.follow();
  for (const std::string& token : access->tokens) gate.secrets().learn(token);

  auto listener = bind_to(new_socket(family_of(address), Protocol::tcp), address, Protocol::tcp);
  TOOLGATE_CHECK(listener);
  log_line(format("listening on {}://{}:{}{}", tls ? "https" : "http", named->host,
                  port_of(*listener), mcp::endpoint_path));

  using Server = mcp::HttpServer;
  const auto open_session =
      [&](rpc::Transport& transport,
          Server::Identified identified) -> Result<std::unique_ptr<Server::Service>> {
    return std::make_unique<gate::AgentSession>(
        gate, gate::SessionTerms{.remembers_answers = identified == Server::Identified::yes},
        agents::make_tool_host, transport);
  };
  Server server(*access, std::move(tls), open_session);
  return run_until_signal(accept_clients(server, std::move(*listener)), server.shut_down());
}

}  // namespace toolgate::cli

#include "gate/acts/port_uses.h"

#include "base/scope_exit.h"

namespace toolgate::gate {
namespace {

// A program tries each of its addresses, and may well try again. One answer holds for all that.
constexpr std::chrono::seconds longest_retry{2};
// A test's own server has mostly gone by then.
constexpr std::chrono::milliseconds time_to_announce{300};

}  // namespace

Task<std::uint16_t> PortUses::prepare(sandbox::PortUse use) {
  Egress* egress = terms_.egress();
  if (egress == nullptr) co_return 0;
  if (use.kind == sandbox::PortUse::Kind::listen) {
    publish(egress->ports(), use.address.port);
    co_return 0;
  }
  if (use.is_git && terms_.ready_git && terms_.ready_git())
    egress->broker().expect_git(use.own_port);
  if (use.is_hosts) co_await reach_host(egress->ports(), use.address.port);
  egress = terms_.egress();
  co_return egress == nullptr ? std::uint16_t{0} : egress->broker().lend(use.address, use.own_port);
}

Task<> PortUses::reach_host(LocalPorts& ports, std::uint16_t port) {
  const auto refused = refused_at_.find(port);
  if (refused == refused_at_.end() || gate_.clock().now() - refused->second > longest_retry) {
    const Future<> withdrawn;
    const ScopeExit leave([&] { withdrawn.resolve(); });
    const Future<bool> answer = ports.reach(port, withdrawn);
    const bool may_reach = co_await answer;
    if (may_reach) co_return;
  }
  refused_at_[port] = gate_.clock().now();
}

// Ports that the policy lists are published from the start.
void PortUses::publish(LocalPorts& ports, std::uint16_t port) {
  ports.claim(port);
  if (terms_.may_publish && port >= sandbox::first_free_port &&
      !gate_.policy()->settings().sandbox.publish)
    announcing_.start(announce(port, ports.publish(port)));
}

Task<> PortUses::announce(std::uint16_t port, bool is_published) {
  co_await sleep_for(time_to_announce);
  Egress* egress = terms_.egress();
  if (egress == nullptr || !egress->ports().is_in_use(port)) co_return;
  report_(
      is_published
          ? format("the user reaches this server at localhost:{} while it listens.", port)
          : format("port {} could not be had on the host, so only the sandbox reaches this server.",
                   port));
}

}  // namespace toolgate::gate

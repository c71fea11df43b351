#include "gate/egress/local_ports.h"

#include "base/scope_exit.h"

namespace toolgate::gate {
namespace {

// The kernel tells nobody that a socket was closed.
constexpr std::chrono::milliseconds time_between_looks{250};
constexpr std::size_t most_followed = 64;

}  // namespace

void LocalPorts::claim(std::uint16_t port) {
  claimed_.insert(port);
  one_claimed_.notify();
}

bool LocalPorts::publish(std::uint16_t port) {
  if (broker_.is_published(port)) return true;
  if (followed_.size() == most_followed || is_port_in_use(port) || !broker_.publish(port))
    return false;
  following_.start(follow(port));
  return true;
}

void LocalPorts::withdraw_all() {
  following_.cancel_all();
}

Task<> LocalPorts::follow(std::uint16_t port) {
  followed_.insert(port);
  const ScopeExit end([&] {
    followed_.erase(port);
    broker_.withdraw(port);
  });
  do {
    co_await sleep_for(time_between_looks);
  } while (broker_.is_in_use(port));
}

Future<bool> LocalPorts::reach(std::uint16_t port, Future<> withdrawn) {
  const Future<bool> answer;
  if (claimed_.contains(port) || broker_.is_published(port) || broker_.is_in_use(port)) {
    answer.resolve(true);
  } else {
    asking_.start(ask_for(port, std::move(withdrawn), answer));
  }
  return answer;
}

// The program may only be waiting for a server of its own to start.
Task<> LocalPorts::ask_for(std::uint16_t port, Future<> withdrawn, Future<bool> answer) {
  const ScopeExit leave([&] { answer.resolve(true); });
  auto admitting = admission_.admit({"localhost", port});
  const auto route = co_await unless(std::move(admitting),
                                     unless(until_claimed(port), wait_for(std::move(withdrawn))));
  if (!route) co_return;
  if (*route) broker_.forward(**route);
  answer.resolve(route->has_value());
}

Task<> LocalPorts::until_claimed(std::uint16_t port) {
  while (!claimed_.contains(port)) co_await one_claimed_.changed();
}

}  // namespace toolgate::gate

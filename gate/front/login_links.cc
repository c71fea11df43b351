#include "gate/front/login_links.h"

#include "base/digest.h"
#include "base/text.h"
#include "gate/servers/login_target.h"

namespace toolgate::gate {

Task<std::string> LoginLinks::offer(std::string server, rpc::Caller* caller) {
  if (std::shared_ptr<Attempt>& latest = attempts_[server]; !latest || latest->outcome) {
    latest = std::make_shared<Attempt>();
    running_.start(run(server, latest));
  }
  const std::shared_ptr<Attempt> attempt = attempts_[server];
  while (attempt->page.empty() && !attempt->outcome) co_await attempt->changed.changed();

  const std::string name = format("the server \"{}\"", visible(server));
  const std::string id = random_hex(8);
  if (!attempt->outcome) {
    const std::optional<bool> is_opened = co_await agent_.show_link(
        format("toolgate: log in to {}", name), attempt->page, id, caller);
    if (!is_opened) {
      co_return format(
          "Give the user this link, whole, to log in to {} from a browser on this machine. It "
          "works for five minutes:\n{}",
          name, attempt->page);
    }
    if (!*is_opened) co_return format("The user chose not to log in to {}.", name);
  }
  while (!attempt->outcome) co_await attempt->changed.changed();
  if (!*attempt->outcome)
    co_return format("The login to {} failed: {}", name, attempt->outcome->error().message);
  agent_.notify("notifications/elicitation/complete",
                JsonObject().string("elicitationId", id).take());
  co_return format("The user has now logged in to {}. Its tools can be called.", name);
}

Task<> LoginLinks::run(std::string server, std::shared_ptr<Attempt> attempt) {
  const ServerSettings* settings = gate_.policy()->settings().server(server);
  const Result<mcp::LoginTarget> target =
      settings != nullptr ? login_target(*settings) : fail("the policy no longer has it");
  const std::function<void(const WebUrl&)> show = [&](const WebUrl& page) {
    attempt->page = page.text();
    attempt->changed.notify();
  };
  if (target) {
    attempt->outcome = co_await log_in(gate_.stores().logins, *target, show);
    gate_.reread_own();
  } else {
    attempt->outcome = std::unexpected(target.error());
  }
  attempt->changed.notify();
}

}  // namespace toolgate::gate

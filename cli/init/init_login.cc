#include "cli/init/init_login.h"

#include "agents/wiring/server_wrapping.h"
#include "base/text.h"
#include "cli/init/init_dialog.h"
#include "cli/login.h"
#include "cli/wrapped_entries.h"
#include "gate/servers/login_target.h"

namespace toolgate::cli {
namespace {

Result<> check_login_can_work(const ServerSettings& server, const state::Workspace& workspace) {
  const auto target = gate::login_target(server);
  TOOLGATE_CHECK(target);
  const auto plan = run_to_end(gate::plan_login(workspace.store, {target->url.text()}, *target));
  TOOLGATE_CHECK(plan);
  if (target->client.id.empty() && plan->server.registration_endpoint.text.empty())
    return fail("it admits only clients that it knows; register one, and put its id in the entry");
  return {};
}

}  // namespace

TrialOutcome offer_login(const agents::ConfiguredServer& wrapped, const InitOptions& options,
                         const state::Workspace& workspace) {
  const auto unfit = [&](const Error& error) {
    return TrialOutcome{.remark = "it needs a login, which failed: " +
                                  agents::without_secrets(wrapped, error.message),
                        .lacks_login = true};
  };
  const auto server = remote_settings(wrapped, workspace);
  if (!server) return unfit(server.error());
  if (const auto works = check_login_can_work(*server, workspace); !works)
    return unfit(works.error());
  const std::string question =
      format("\"{}\" needs a login, and the gate does not read that of {}. Log in now?",
             visible(wrapped.name), wrapped.client->name);
  if (options.yes || !user_agrees(options, question).value_or(false)) {
    return {true,
            format("it needs a login: run `{}`, or follow the link that your agent gives you",
                   shell_words({"toolgate", "login", wrapped.name})),
            true};
  }
  const auto done = log_in_from_terminal(*server, workspace.store, workspace, OpensBrowser::yes);
  return done ? TrialOutcome{true} : unfit(done.error());
}

}  // namespace toolgate::cli

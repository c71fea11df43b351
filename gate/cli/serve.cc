// toolgate serve: the MCP proxy on standard input and output.
#include <unistd.h>

#include "gate/cli/commands.h"
#include "gate/cli/common.h"
#include "gate/proxy/agent_session.h"
#include "gate/proxy/server_command.h"
#include "mcp/stdio_transport.h"

namespace toolgate {
namespace {

Task<int> serve(AgentSession& session) {
  co_await session.serve();
  co_return 0;
}

}  // namespace

Result<int> serve_command(CommonOptions common, const ServeOptions& options) {
  if (!options.command.empty()) {
    common.workspace.wrapped = WrappedServer{
        .name = options.name.empty() ? default_server_name(options.command) : options.name,
        .command = options.command};
  } else if (!options.name.empty()) {
    return fail("--name names the server after --, as in: toolgate serve --name fs -- CMD");
  }
  auto policy = load_policy(common.workspace);
  TOOLGATE_CHECK(policy);

  mcp::StdioTransport transport(Fd::duplicate(STDIN_FILENO), Fd::duplicate(STDOUT_FILENO));
  transport.keep_pace_with(transport);
  AgentSession session(std::move(*policy), transport);
  return run_until_signal(serve(session), session.shut_down());
}

}  // namespace toolgate

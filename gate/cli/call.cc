// toolgate call: one call through the whole pipeline, asking on the terminal.
#include "base/text.h"
#include "gate/approval/terminal_channel.h"
#include "gate/cli/commands.h"
#include "gate/cli/common.h"
#include "gate/cli/output.h"
#include "gate/proxy/gate.h"

namespace toolgate {
namespace {

std::string text_of(Json result) {
  std::vector<std::string> parts;
  for (const Json item : result["content"].elements()) {
    parts.push_back(item["text"].string().value_or(
        format("[{} content; --json shows it]", item["type"].string().value_or("other"))));
  }
  return parts.empty() ? std::string(result["structuredContent"].raw()) : join(parts, "\n");
}

int report(const mcp::Reply& reply, bool json) {
  if (!reply) {
    warn(reply.error().message());
    return 1;
  }
  const Json result = Json::trusted(*reply);
  print_untrusted(json ? *reply : text_of(result));
  return result["isError"].boolean() == true ? 1 : 0;
}

Task<int> make_call(Gate& gate, Call call, bool json) {
  // A tool that is denied outright is refused without starting its server.
  if (gate.policy().loaded()->judge_tool(call.identity).verdict != Verdict::deny) {
    gate.fleet().start({.only = call.server});
    co_await gate.fleet().all_started();
    if (!gate.fleet().find(call.server)) {
      warn(format("no trusted policy declares a command for [servers.{}]", call.server));
      co_return 2;
    }
    if (!gate.fleet().notices().empty()) co_return 1;
    if (gate.fleet().tools().by_identity(call.identity.text()) == nullptr) {
      warn(format("there is no tool {}; `toolgate tools` lists them", call.identity.text()));
      co_return 2;
    }
  }
  const mcp::Reply reply = co_await gate.call_tool(std::move(call), Json(), nullptr);
  co_return report(reply, json);
}

}  // namespace

Result<int> call_command(const CommonOptions& common, const CallOptions& options) {
  const auto identity = Identity::parse(options.identity);
  if (!identity) return fail("{}: {}", options.identity, identity.error().message);
  if (identity->source() != Source::mcp) return fail("call runs a server's tool: mcp:SERVER:TOOL");
  auto arguments = parse_arguments(options.arguments);
  TOOLGATE_CHECK(arguments);
  auto policy = load_policy(common.workspace);
  TOOLGATE_CHECK(policy);

  NoAgent no_agent;
  TerminalChannel terminal;
  Gate gate(std::move(*policy), no_agent);
  gate.pipeline().approvals().add_channel(terminal);
  gate.pipeline().approvals().offer_no_session();
  Call call{.identity = *identity,
            .arguments_text = std::string(arguments->raw()),
            .server = identity->origin()};
  return run_until_signal(make_call(gate, std::move(call), common.json), gate.fleet().stop());
}

}  // namespace toolgate

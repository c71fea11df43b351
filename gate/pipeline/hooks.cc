#include "gate/pipeline/hooks.h"

#include "base/async/line_reader.h"
#include "base/async/writer.h"
#include "base/log.h"
#include "base/text.h"
#include "mcp/tool_result.h"
#include "rpc/message.h"
#include "sandbox/process.h"

namespace toolgate::gate {
namespace {

Task<> write_and_close(Fd fd, std::string text) {
  Writer writer(std::move(fd));
  writer.write(std::move(text));
  co_await writer.backlog_below(1);
}

Task<Result<std::string>> converse(const HookSettings& hook, const std::string& project,
                                   std::string input) {
  auto child = sandbox::spawn({.command = {hook.command, environment_avoiding(project), hook.cwd}});
  if (!child) co_return fail("could not start: {}", child.error().message);
  const Future<Result<std::string>> printed;
  TaskSet streams;
  streams.start(write_and_close(std::move(child->input), std::move(input)));
  streams.start(deliver(read_all(std::move(child->output), rpc::max_message_bytes), printed));
  streams.start(read_lines(std::move(child->errors), LineSplitter(4096, [&](Line line) {
                             log_line(format("hook at {}: {}", hook.declared_at, line.text));
                           })));
  const ExitStatus status = co_await child->process->wait();

  Result<std::string> output = co_await printed;
  if (output && !status.succeeded()) co_return fail("{}", status.describe());
  co_return output;
}

// The error is what the hook did, as the end of a sentence about it.
Result<std::optional<std::string>> interpret(const std::string& output, std::string_view key) {
  if (output.find_first_not_of(" \t\r\n") == std::string::npos) return std::nullopt;
  const auto answer = Json::parse(output);
  if (!answer) return fail("printed invalid JSON: {}", answer.error().message);
  if (const Json reason = (*answer)["deny"]; !reason.is_missing()) {
    return fail("denied it: {}", reason.string().value_or(std::string(reason.raw())));
  }
  const auto members = answer->members();
  if (answer->is_object() && members.empty()) return std::nullopt;
  if (members.size() == 1 && members[0].key == key && members[0].value.is_object()) {
    return std::string(members[0].value.raw());
  }
  return fail(R"(printed something other than {{"deny": "…"}} or {{"{}": {{…}}}})", key);
}

}  // namespace

Task<Refusable<std::optional<std::string>>> run_hook(const HookSettings& hook, const Call& call,
                                                     const SessionInfo& session, Json result) {
  const bool is_before = result.is_missing();
  JsonObject input;
  input.string("identity", call.identity.text()).raw("arguments", call.arguments().raw());
  input.string("session", session.id);
  input.raw("agent", session.agent.empty() ? "null" : json_quote(session.agent));
  if (!is_before) input.raw("result", result.raw());

  const auto output =
      co_await within(hook.timeout, converse(hook, session.project, input.take() + '\n'));
  Result<std::optional<std::string>> rewritten = fail("timed out after {}", describe(hook.timeout));
  if (output && *output) rewritten = interpret(**output, is_before ? "arguments" : "result");
  if (output && !*output) rewritten = std::unexpected(output->error());
  if (rewritten) co_return std::move(*rewritten);
  co_return std::unexpected(Refusal{format(
      "toolgate {} {}: the hook at {} {}", is_before ? "refused" : "withheld the result of",
      call.identity.text(), hook.declared_at, visible(cut(rewritten.error().message, 2000)))});
}

Task<Refusable<>> run_after_hook(const HookSettings& hook, const Call& call,
                                 const SessionInfo& session, rpc::Reply& reply) {
  // An error's message can hold what a hook is there to take out.
  const std::string shown = reply ? *reply : mcp::tool_error(reply.error().message());
  auto rewritten = co_await run_hook(hook, call, session, Json::trusted(shown));
  if (!rewritten) co_return std::unexpected(rewritten.error());
  if (auto& result = *rewritten) reply = std::move(*result);
  co_return Refusable<>();
}

}  // namespace toolgate::gate

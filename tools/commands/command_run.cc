#include "tools/commands/command_run.h"

#include <algorithm>

#include "base/async/line_reader.h"
#include "base/text.h"
#include "mcp/tool_result.h"
#include "tools/commands/output_ends.h"
#include "tools/files/file_text.h"

namespace toolgate::tools {
namespace {

constexpr std::size_t max_printed_bytes = std::size_t{256} << 20U;

// Returns why the command failed, or nothing if it did not.
Task<std::string> collect_output(gate::RunningCommand& command, OutputEnds& output) {
  Stream stream(command.take_output());
  while (output.total() <= max_printed_bytes) {
    const std::string_view bytes = co_await read_some(stream);
    if (bytes.empty()) {
      const ExitStatus status = co_await command.wait();
      co_return status.succeeded() ? "" : status.describe();
    }
    output.add(bytes);
  }
  co_return format("stopped, since it printed more than {} MiB", max_printed_bytes >> 20U);
}

Task<> show_progress(const CommandWatch& watch, const OutputEnds& output) {
  for (int ticks = 1; watch.progress; ++ticks) {
    co_await sleep_for(std::chrono::seconds(1));
    // Never the output itself, which has yet to pass the masks and the hooks.
    const std::string message = format("Running; {} bytes of output so far", output.total());
    const std::string params =
        JsonObject().integer("progress", ticks).string("message", message).take();
    watch.progress(Json::trusted(params));
  }
}

}  // namespace

Task<CommandEnd> watch_command(gate::RunningCommand& command, CommandWatch watch) {
  OutputEnds output(watch.kept_bytes);
  TaskSet meanwhile;
  meanwhile.start(show_progress(watch, output));
  const auto ended =
      co_await unless(collect_output(command, output), sleep_beyond(watch.waited, watch.timeout));
  std::vector<std::string> notes = co_await command.finish();
  CommandEnd end{.output = output.text(),
                 .failure = ended.value_or("timed out after " + describe(watch.timeout)),
                 .notes = std::move(notes)};
  // A pipe into `tail` hides a failure's status, so the output is searched either way.
  end.obstacles = command.obstacles(end.output, !end.failure.empty() && ended);
  co_return end;
}

std::string result_of(const CommandEnd& end, TakesNeeds takes_needs) {
  std::string text = noting_lost_bytes(end.output);
  const auto add_line = [&](const std::string& line) {
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
    text += line;
  };
  for (const gate::Obstacle& obstacle : end.obstacles) add_line("toolgate: " + obstacle.text);
  for (const std::string& note : end.notes) add_line("toolgate: " + note);
  if (takes_needs == TakesNeeds::yes &&
      !std::ranges::all_of(end.obstacles, &gate::Obstacle::is_denied)) {
    add_line(
        R"(toolgate: for what no rule denies, call again with "needs": {"read": [PATH]}, )"
        R"({"write": [PATH]}, {"net": [HOST]} or, for a socket or ssh, {"unsandboxed": true}.)");
  }
  if (!end.failure.empty() && text.contains("sandbox.real_dotenv"))
    add_line(R"(toolgate: to ask for them, call again with "needs": {"real_dotenv": true}.)");
  if (end.failure.empty()) return mcp::tool_text(text.empty() ? "[no output]" : text);
  add_line(format("[{}]", end.failure));
  return mcp::tool_error(text);
}

}  // namespace toolgate::tools

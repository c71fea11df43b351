#include "gate/outside/programs.h"

#include <unistd.h>

#include "base/async/line_reader.h"
#include "base/text.h"
#include "sandbox/process.h"

namespace toolgate::gate {
namespace {

constexpr std::chrono::minutes time_for_passphrase{3};
constexpr std::size_t max_outside_bytes = std::size_t{4} << 20U;

Task<Result<std::string>> run_until_end(Command command, std::string input) {
  const std::string name = visible(command.words.front());
  const Result<Fd> given = input_with(input);
  auto output = make_pipe();
  auto errors = make_pipe();
  if (!given || !output || !errors) co_return fail_errno("cannot start " + name);
  const auto process = sandbox::Process::start(
      {.command = std::move(command),
       .streams = {given->get(), output->write.get(), errors->write.get()}});
  if (!process) co_return std::unexpected(process.error());
  output->write = Fd();
  errors->write = Fd();
  const Future<Result<std::string>> complaint;
  TaskSet beside;
  beside.start(deliver(read_all(std::move(errors->read), max_outside_bytes), complaint));
  const Result<std::string> printed = co_await read_all(std::move(output->read), max_outside_bytes);
  const ExitStatus status = co_await (*process)->wait();
  if (status.succeeded()) co_return printed;
  const Result<std::string> said = co_await complaint;
  co_return fail("{} {}: {}", name, status.describe(),
                 visible_lines(cut(without_spaces_around(said.value_or("")), 1000)));
}

}  // namespace

Command outside_command(std::vector<std::string> words, const std::string& project) {
  Command command{std::move(words), environment_avoiding(project), "/"};
  command.environment["GIT_TERMINAL_PROMPT"] = "0";
  return command;
}

Task<Result<std::string>> output_outside(Command command, std::string input) {
  const std::string name = visible(command.words.front());
  auto printed =
      co_await within(time_for_passphrase, run_until_end(std::move(command), std::move(input)));
  if (!printed) co_return fail("{} did not end within {}", name, describe(time_for_passphrase));
  co_return std::move(*printed);
}

}  // namespace toolgate::gate

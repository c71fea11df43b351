#include "cli/run/foreground.h"

#include <unistd.h>

#include <csignal>

#include "base/scope_exit.h"
#include "gate/confine/masked_output.h"

namespace toolgate::cli {
namespace {

struct Relay {
  Fd from;
  int to = STDERR_FILENO;
  bool has_errors = true;
};

Task<> relay_output(Relay relay, RunGate& gate, std::string& tail) {
  gate::MaskedOutput output(std::move(relay.from), gate.masked(),
                            gate::MaskedOutput::Binary::spared);
  while (!output.has_ended()) {
    const std::string text = co_await output.next();
    co_await gate.terminal().until_free();
    if (!write_all(relay.to, text)) break;
    if (relay.has_errors) gate::keep_end(tail, text);
  }
}

Task<> pass_signals(Signals& signals, sandbox::Process& process, const RunTerminal& terminal) {
  while (true) {
    const int signal = co_await signals.next();
    if (signal == SIGWINCH && terminal.is_open()) {
      terminal.copy_size();
    } else {
      process.signal_group(signal);
    }
  }
}

// The user's shell waits for the gate, so the gate stops in the program's place.
void stop_with(sandbox::Process& process, RunTerminal& terminal) {
  terminal.hand_back();
  kill(terminal.is_open() ? 0 : getpid(), SIGSTOP);
  terminal.take_over();
  process.signal_group(SIGCONT);
}

Task<Ending> attend(sandbox::Process& process, Signals& signals, RunGate& gate,
                    std::vector<Relay> outputs) {
  Ending ending;
  const Future<> drained;
  std::vector<Task<>> relays;
  relays.reserve(outputs.size());
  for (Relay& output : outputs)
    relays.push_back(relay_output(std::move(output), gate, ending.last_output));
  TaskSet beside;
  beside.start(deliver(all_of(std::move(relays)), drained));
  beside.start(pass_signals(signals, process, gate.terminal()));
  process.on_stop([&] { stop_with(process, gate.terminal()); });
  ending.status = co_await process.wait();
  gate.part(ending.status);
  gate.terminal().close_programs_end();
  co_await drained;
  co_return ending;
}

// Puts pipes in the place of the streams that the gate has to see.
Result<std::vector<Relay>> lay_relays(sandbox::Launch& launch, RunGate& gate,
                                      std::vector<Fd>& programs_ends) {
  std::vector<Relay> relays;
  if (RunTerminal& terminal = gate.terminal(); terminal.open()) {
    const int slave = terminal.programs_end();
    launch.on_terminal = true;
    launch.streams = {slave, slave, isatty(STDERR_FILENO) == 1 ? slave : STDERR_FILENO};
    relays.push_back({terminal.output(), STDOUT_FILENO});
  }
  const bool are_one = are_same_file(STDOUT_FILENO, STDERR_FILENO);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    const bool gives_clues = stream == STDERR_FILENO && !are_one && !launch.on_terminal;
    if (isatty(stream) == 1 || (gate.masked().empty() && !gives_clues)) continue;
    if (stream == STDERR_FILENO && are_one) {
      launch.streams[STDERR_FILENO] = launch.streams[STDOUT_FILENO];
      continue;
    }
    auto pipe = make_pipe();
    TOOLGATE_CHECK(pipe);
    launch.streams.at(static_cast<std::size_t>(stream)) =
        programs_ends.emplace_back(std::move(pipe->write)).get();
    relays.push_back({std::move(pipe->read), stream, stream == STDERR_FILENO || are_one});
  }
  return relays;
}

}  // namespace

Result<Ending> run_in_foreground(const sandbox::Plan& plan, RunGate& gate) {
  Signals signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH, SIGUSR1, SIGUSR2});
  sandbox::Launch launch{.command = plan.command, .plan = &plan, .is_held = true};
  TOOLGATE_CHECK(gate.prepare(launch));
  std::vector<Fd> programs_ends;
  auto relays = lay_relays(launch, gate, programs_ends);
  TOOLGATE_CHECK(relays);
  auto process = sandbox::Process::start(launch);
  TOOLGATE_CHECK(process);
  programs_ends.clear();
  const ScopeExit part([&] { gate.part({.code = sandbox::launch_failed_status}); });
  TOOLGATE_CHECK(gate.accompany(**process));
  (*process)->release();
  return run_to_end(attend(**process, signals, gate, std::move(*relays)));
}

}  // namespace toolgate::cli

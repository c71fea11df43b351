#include "cli/run/foreground.h"

#include <fcntl.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>

#include "base/async/line_reader.h"
#include "base/async/writer.h"
#include "sandbox/process.h"

namespace toolgate::cli {
namespace {

constexpr std::size_t kept_output_bytes = 8192;

// The user's terminal, in raw mode while this exists, and a new one like it.
class Terminals {
 public:
  // Null unless the gate is in the foreground of a terminal that is both its input and output.
  static std::unique_ptr<Terminals> open_if_interactive() {
    if (isatty(STDOUT_FILENO) != 1 || tcgetpgrp(STDIN_FILENO) != getpgrp()) return nullptr;
    auto made = std::make_unique<Terminals>();
    made->keyboard = Fd(open("/dev/tty", O_RDONLY | O_CLOEXEC));
    int master = -1;
    int slave = -1;
    if (!made->keyboard || openpty(&master, &slave, nullptr, &made->usual_, nullptr) != 0)
      return nullptr;
    made->master = Fd(master);
    made->slave = Fd(slave);
    made->take_over();
    return made;
  }

  Terminals() { tcgetattr(STDIN_FILENO, &usual_); }
  ~Terminals() { hand_back(); }

  void take_over() const {
    termios raw = usual_;
    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
    copy_size();
  }

  void hand_back() const { tcsetattr(STDIN_FILENO, TCSADRAIN, &usual_); }

  void copy_size() const {
    if (winsize size{}; ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0)
      ioctl(master.get(), TIOCSWINSZ, &size);
  }

  Fd keyboard;
  Fd master;
  Fd slave;

 private:
  termios usual_{};
};

bool are_same_file(int a, int b) {
  struct stat first{};
  struct stat second{};
  return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

Task<> relay_output(Fd from, int to, std::string& tail) {
  Stream stream(std::move(from));
  while (true) {
    const std::string_view bytes = co_await read_some(stream);
    if (bytes.empty() || !write_all(to, bytes)) break;
    tail += bytes;
    if (tail.size() > kept_output_bytes) tail.erase(0, tail.size() - kept_output_bytes);
  }
}

Task<> relay_keys(Fd keyboard, Fd master) {
  Stream keys(std::move(keyboard));
  Writer typed(std::move(master));
  while (true) {
    const std::string_view bytes = co_await read_some(keys);
    if (bytes.empty()) break;
    typed.write(std::string(bytes));
    co_await typed.backlog_below(1);
  }
}

Task<> pass_signals(Signals& signals, sandbox::Process& process, const Terminals* terminals) {
  while (true) {
    const int signal = co_await signals.next();
    if (signal == SIGWINCH && terminals != nullptr) {
      terminals->copy_size();
    } else {
      process.signal_group(signal);
    }
  }
}

// The user's shell waits for the gate, so the gate stops in the program's place.
void stop_with(sandbox::Process& process, const Terminals* terminals) {
  if (terminals != nullptr) terminals->hand_back();
  kill(terminals != nullptr ? 0 : getpid(), SIGSTOP);
  if (terminals != nullptr) terminals->take_over();
  process.signal_group(SIGCONT);
}

Task<Ending> attend(sandbox::Process& process, Signals& signals, Terminals* terminals, Fd output) {
  Ending ending;
  const Future<> drained;
  TaskSet relays;
  const int destination = terminals != nullptr ? STDOUT_FILENO : STDERR_FILENO;
  if (output) {
    relays.start(
        deliver(relay_output(std::move(output), destination, ending.last_output), drained));
  } else {
    drained.resolve();
  }
  if (terminals != nullptr)
    relays.start(
        relay_keys(std::move(terminals->keyboard), Fd::duplicate(terminals->master.get())));
  relays.start(pass_signals(signals, process, terminals));
  process.on_stop([&process, terminals] { stop_with(process, terminals); });
  ending.status = co_await process.wait();
  if (terminals != nullptr) terminals->slave = Fd();
  co_await drained;
  co_return ending;
}

}  // namespace

Result<Ending> run_in_foreground(const sandbox::Plan& plan,
                                 const std::function<Task<>(sandbox::Process&)>& companion) {
  Signals signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH, SIGUSR1, SIGUSR2});
  const std::unique_ptr<Terminals> terminals = Terminals::open_if_interactive();
  sandbox::Launch launch{
      .command = plan.command, .plan = &plan, .on_terminal = terminals != nullptr, .is_held = true};
  Pipe errors;
  if (terminals) {
    const int slave = terminals->slave.get();
    launch.streams = {slave, slave, isatty(STDERR_FILENO) == 1 ? slave : STDERR_FILENO};
    errors.read = Fd::duplicate(terminals->master.get());
  } else if (isatty(STDERR_FILENO) != 1 && !are_same_file(STDOUT_FILENO, STDERR_FILENO)) {
    auto made = make_pipe();
    TOOLGATE_CHECK(made);
    errors = std::move(*made);
    launch.streams[STDERR_FILENO] = errors.write.get();
  }
  auto process = sandbox::Process::start(launch);
  TOOLGATE_CHECK(process);
  errors.write = Fd();
  TaskSet beside;
  beside.start(companion(**process));
  (*process)->release();
  return run_to_end(attend(**process, signals, terminals.get(), std::move(errors.read)));
}

}  // namespace toolgate::cli

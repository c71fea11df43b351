#include "cli/run/terminal.h"

#include <fcntl.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/async/line_reader.h"
#include "base/async/writer.h"
#include "base/scope_exit.h"
#include "gate/approval/terminal_channel.h"

namespace toolgate::cli {
namespace {

Fd open_users_terminal() {
  return Fd(::open("/dev/tty", O_RDWR | O_CLOEXEC));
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

bool takes_lines(int terminal) {
  termios modes{};
  return tcgetattr(terminal, &modes) == 0 && (modes.c_lflag & ICANON) != 0 &&
         (modes.c_lflag & ECHO) != 0;
}

}  // namespace

bool RunTerminal::open() {
  if (isatty(STDOUT_FILENO) != 1 || tcgetpgrp(STDIN_FILENO) != getpgrp() || !open_users_terminal())
    return false;
  int master = -1;
  int slave = -1;
  if (tcgetattr(STDIN_FILENO, &usual_) != 0 ||
      openpty(&master, &slave, nullptr, &usual_, nullptr) != 0)
    return false;
  master_ = Fd(master);
  slave_ = Fd(slave);
  take_over();
  return true;
}

void RunTerminal::close() {
  hand_back();
  master_ = Fd();
  slave_ = Fd();
}

void RunTerminal::take_over() {
  if (!is_open() || is_asking_) return;
  termios raw = usual_;
  cfmakeraw(&raw);
  tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
  copy_size();
  typing_.start(relay_keys(open_users_terminal(), output()));
}

void RunTerminal::hand_back() {
  if (!is_open()) return;
  typing_.cancel_all();
  tcsetattr(STDIN_FILENO, TCSADRAIN, &usual_);
}

void RunTerminal::copy_size() const {
  if (winsize size{}; ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0)
    ioctl(master_.get(), TIOCSWINSZ, &size);
}

Task<std::optional<std::string>> RunTerminal::ask(const gate::Question& question) {
  co_await until_free();
  const Fd screen = open_users_terminal();
  if (!screen || tcgetpgrp(screen.get()) != getpgrp() ||
      !takes_lines((is_open() ? master_ : screen).get()))
    co_return std::nullopt;
  // What the program has printed by now comes first.
  co_await idle();
  co_await until_free();
  hand_back();
  is_asking_ = true;
  const ScopeExit give_back([this] {
    is_asking_ = false;
    take_over();
    freed_.notify();
  });
  co_return co_await gate::ask_on_terminal(question, open_users_terminal(), screen.get());
}

Task<> RunTerminal::until_free() {
  while (is_asking_) co_await freed_.changed();
}

}  // namespace toolgate::cli

#include "agents/shell/command_streams.h"

#include <fcntl.h>
#include <pty.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"

namespace toolgate::agents {
namespace {

// The agent's own terminal turns line feeds into line ends, so this one leaves them.
Result<Pipe> terminal_like(const Fd& other) {
  termios modes{};
  winsize size{};
  tcgetattr(other.get(), &modes);
  ioctl(other.get(), TIOCGWINSZ, &size);
  modes.c_oflag &= ~static_cast<tcflag_t>(OPOST);
  int master = -1;
  int slave = -1;
  if (openpty(&master, &slave, nullptr, &modes, &size) != 0)
    return fail_errno("cannot make a terminal");
  for (const int end : {master, slave}) fcntl(end, F_SETFD, FD_CLOEXEC);
  return Pipe{Fd(master), Fd(slave)};
}

}  // namespace

Result<Fd> CommandStreams::add_relay(Fd to, const Secrets& secrets) {
  const bool is_terminal = isatty(to.get()) == 1;
  auto way = is_terminal ? terminal_like(to) : make_pipe();
  TOOLGATE_CHECK(way);
  if (is_terminal) {
    // Opened anew, or the command's input would stop blocking too.
    Fd own(open(to.way().c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC));
    if (own) to = std::move(own);
  }
  pumps_.start(pump(relays_.emplace_back(std::move(way->read), std::move(to), secrets)));
  return std::move(way->write);
}

Result<> CommandStreams::connect(std::array<Fd, 3>& shells, gate::CommandOrder& order,
                                 const Secrets& secrets) {
  auto& [input, output, errors] = shells;
  const bool are_one = are_same_file(output.get(), errors.get());
  auto first = add_relay(std::move(output), secrets);
  TOOLGATE_CHECK(first);
  auto second = are_one ? Fd::duplicate(first->get()) : add_relay(std::move(errors), secrets);
  TOOLGATE_CHECK(second);
  order.input = std::move(input);
  order.output = std::move(*first);
  order.errors = std::move(*second);
  return {};
}

Task<> CommandStreams::pump(Relay& relay) {
  while (!relay.source.has_ended()) {
    std::string text = co_await relay.source.next();
    gate::keep_end(last_output_, text);
    if (!text.empty()) {
      if (&relay == &relays_.back()) is_within_line_ = !text.ends_with('\n');
      relay.sink->write(std::move(text));
    }
    moved_.notify();
    co_await relay.sink->backlog_below(1);
  }
  relay.is_done = true;
  moved_.notify();
}

void CommandStreams::say(const std::string& text) {
  if (!relays_.back().sink) return;
  relays_.back().sink->write(
      format("{}toolgate: {}\n", std::exchange(is_within_line_, false) ? "\n" : "", text));
}

Task<> CommandStreams::until_drained() {
  for (Relay& relay : relays_) {
    // A terminal takes a moment to count what it was given.
    if (relay.source.is_terminal() && !relay.source.has_ended())
      co_await sleep_for(std::chrono::milliseconds(5));
    const std::size_t due = relay.source.written();
    while (!relay.source.has_ended() && relay.source.passed() < due) co_await moved_.changed();
    co_await relay.sink->backlog_below(1);
  }
}

Task<> CommandStreams::close_when_unused() {
  const auto is_open = [](const Relay& relay) { return relay.sink != nullptr; };
  const auto is_unused = [](const Relay& relay) { return relay.sink && relay.is_done; };
  while (std::ranges::any_of(relays_, is_open)) {
    const auto unused = std::ranges::find_if(relays_, is_unused);
    if (unused == relays_.end()) {
      co_await moved_.changed();
      continue;
    }
    co_await unused->sink->backlog_below(1);
    unused->sink.reset();
  }
}

}  // namespace toolgate::agents

#include "agents/shell/resident.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <charconv>
#include <csignal>

#include "agents/shell/agent_gate.h"
#include "agents/shell/resident_link.h"
#include "base/async/line_reader.h"
#include "base/async/writer.h"
#include "base/net/local_socket.h"
#include "base/net/sockets.h"
#include "rpc/message.h"

namespace toolgate::agents {
namespace {

// Reads no further, since signals follow.
Task<Result<std::string>> read_exactly(Stream& caller, std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) {
    const std::string_view more =
        co_await read_some(caller, std::min<std::size_t>(size - bytes.size(), 64 << 10));
    if (more.empty()) co_return fail("the request is cut short");
    bytes += more;
  }
  co_return bytes;
}

Task<Result<Errand>> read_errand(Stream& caller) {
  const auto header = co_await read_exactly(caller, Errand::header_bytes);
  if (!header) co_return std::unexpected(header.error());
  std::size_t size = 0;
  std::from_chars(header->data(), header->data() + header->size(), size);
  if (size > 2 * rpc::max_message_bytes) co_return fail("the request is too long");
  const auto rest = co_await read_exactly(caller, size);
  co_return rest ? Errand::parse(*rest) : std::unexpected(rest.error());
}

// Ends when the caller has gone.
Task<> take_signals(Stream& caller, ShellCaller& shell) {
  while (true) {
    const std::string_view numbers = co_await read_some(caller);
    if (numbers.empty()) co_return;
    if (!shell.on_signal) co_return;  // Nothing runs yet, and now nothing will.
    for (const char number : std::string(numbers)) shell.on_signal(number);
  }
}

class Resident {
 public:
  explicit Resident(const ResidentTerms& terms)
      : process_(terms.process), gate_(terms.agent, {.policy = terms.policy}, terms.process, "") {}

  Task<> accept_all(Fd listener) {
    Stream stream(std::move(listener));
    while (true) {
      Fd caller = co_await accept_from(stream);
      tasks_.start(serve(std::move(caller)));
    }
  }

 private:
  // A command in the agent's own sandbox may reach the socket too, and could approve its own asks.
  bool is_from_agent(const Stream& caller) const {
    ucred peer{};
    socklen_t size = sizeof peer;
    return getsockopt(caller.fd(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           AgentProcess::above(peer.pid).value_or(AgentProcess()) == process_;
  }

  Task<> serve(Fd socket) {
    Stream caller(std::move(socket));
    if (!is_from_agent(caller)) co_return;
    std::expected<std::array<Fd, 3>, std::string> streams;
    do {
      co_await caller.readable();
      errno = 0;
      streams = receive_streams(caller.fd());
    } while (!streams && errno == EAGAIN);
    auto errand = co_await read_errand(caller);
    if (!streams || !errand) co_return;

    ShellCaller shell{std::move(errand->command), std::move(*streams)};
    Task<Report> work =
        errand->kind == Errand::Kind::hook ? gate_.answer(shell.command) : gate_.run(shell);
    const std::optional<Report> report =
        co_await unless(std::move(work), take_signals(caller, shell));
    if (!report) co_return;
    shell.streams = {};
    Writer writer(Fd::duplicate(caller.fd()));
    writer.write(report->bytes());
    co_await writer.backlog_below(1);
    shutdown(caller.fd(), SHUT_WR);
  }

  AgentProcess process_;
  AgentGate gate_;
  TaskSet tasks_;
};

}  // namespace

Result<int> run_resident() {
  const auto terms = ResidentTerms::take_own();
  TOOLGATE_CHECK(terms);
  Fd agent(static_cast<int>(syscall(SYS_pidfd_open, terms->process.id, 0)));
  if (agent) {
    Stream until_exit(std::move(agent));
    Signals signals({SIGINT, SIGTERM, SIGHUP});
    Resident resident(*terms);
    run_to_end(unless(unless(resident.accept_all(Fd::duplicate(STDIN_FILENO)), signals.next()),
                      wait_for(until_exit.readable())));
    unlink(terms->socket.c_str());
  }
  return 0;
}

}  // namespace toolgate::agents

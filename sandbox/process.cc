#include "sandbox/process.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>

#include "base/async/workers.h"
#include "base/os/files.h"
#include "base/text.h"
#include "sandbox/linux/namespaces.h"

namespace toolgate::sandbox {
namespace {

ExitStatus exit_status_of(int wait_status) {
  if (WIFSIGNALED(wait_status)) return {.signal = WTERMSIG(wait_status)};
  return {.code = WEXITSTATUS(wait_status)};
}

bool is_readable(int fd) {
  pollfd wanted{.fd = fd, .events = POLLIN};
  return poll(&wanted, 1, 0) == 1;
}

}  // namespace

Result<std::unique_ptr<Process>> Process::start(const Launch& launch) {
  auto keeper = start_keeper(launch);
  TOOLGATE_CHECK(keeper);
  return std::make_unique<Process>(std::move(*keeper));
}

Process::Process(Keeper keeper)
    : keeper_(std::move(keeper.process)), control_(std::in_place, std::move(keeper.control)) {}

Process::~Process() {
  if (control_) abandon()();
}

std::function<void()> Process::abandon() {
  control_.reset();
  wake_keeper();
  const auto reap = [keeper = keeper_.id()] {
    while (keeper > 0 && waitpid(keeper, nullptr, 0) < 0 && errno == EINTR) {
    }
  };
  if (!status_) return reap;
  // Nothing runs in it any more, and the kernel is slow to clear its namespaces.
  start_chore(Chore::reaping, reap);
  return [] {};
}

// A program that shares processes can stop it.
void Process::wake_keeper() {
  if (const pid_t keeper = keeper_.id(); keeper > 0) kill(keeper, SIGCONT);
}

void Process::release() {
  send_control(control_->fd(), {.kind = Control::Kind::release});
}

Fd Process::new_socket(int family, Protocol protocol) {
  const auto kind =
      protocol == Protocol::tcp ? Control::Kind::tcp_socket : Control::Kind::udp_socket;
  return ask_for({.kind = kind, .number = family});
}

Fd Process::ask_for(const Control& order) {
  if (!send_control(control_->fd(), order)) return {};
  while (auto answer = receive()) {
    if (answer->kind == Control::Kind::socket) return std::move(answer->fd);
  }
  return {};
}

Result<Fd> Process::network() {
  return network_of(new_socket(AF_INET, Protocol::udp));
}

Result<Fd> Process::processes() {
  Fd shared = ask_for({.kind = Control::Kind::processes});
  if (!shared) return fail("cannot share the sandbox's processes");
  return shared;
}

void Process::kill_all() {
  shutdown(control_->fd(), SHUT_WR);
  wake_keeper();
}

void Process::signal_group(int signal) {
  if (!status_) send_control(control_->fd(), {.kind = Control::Kind::signal, .number = signal});
}

Task<> Process::receive_next() {
  if (is_readable(control_->fd())) {
    receive();
  } else {
    co_await control_->readable();
  }
}

Task<ExitStatus> Process::wait() {
  while (!status_) co_await receive_next();
  co_return *status_;
}

Task<bool> Process::until_empty() {
  while (!was_emptied_) co_await receive_next();
  co_return *was_emptied_;
}

Result<> Process::restore_fences(const Plan& plan) {
  const int socket = control_->fd();
  wake_keeper();
  for (const Mount& mount : plan.mounts) {
    // Pinning a folder now would hide later fences from a process that is already in it.
    const bool is_pin = mount.is_fence && mount.kind == Mount::Kind::writable;
    if (!mount.on_host || is_pin || mount.kind == Mount::Kind::symlink) continue;
    send_control(socket, {.kind = mount.is_fence ? Control::Kind::fence : Control::Kind::opening,
                          .number = static_cast<int>(mount.kind),
                          .text = mount.path});
  }
  send_control(socket, {.kind = Control::Kind::restore_fences});
  while (const auto answer = receive()) {
    if (answer->kind != Control::Kind::restored) continue;
    if (answer->text.empty()) return {};
    return fail("{}", answer->text);
  }
  return fail("its keeper has gone");
}

std::optional<Control> Process::receive() {
  std::optional<Control> packet = receive_control(control_->fd());
  keeper_.id();  // Its go-between has ended by now.
  if (packet && packet->kind == Control::Kind::ended) status_ = exit_status_of(packet->number);
  if (packet && packet->kind == Control::Kind::stopped && on_stop_) on_stop_();
  if (packet && packet->kind == Control::Kind::emptied) was_emptied_ = true;
  if (!packet && !was_emptied_) was_emptied_ = false;
  if (!packet && !status_) status_ = ExitStatus{.code = launch_failed_status};
  return packet;
}

Result<Child> spawn(Launch launch) {
  const Command& command = launch.command;
  if (!is_folder(command.cwd)) return fail("the folder {} does not exist", visible(command.cwd));
  if (!launch.body && !path_exists(find_program(command).value_or("")))
    return fail("cannot run \"{}\": there is no such program", visible(command.words.front()));
  auto pipes = make_standard_pipes();
  TOOLGATE_CHECK(pipes);
  launch.streams = pipes->childs_ends();
  auto process = Process::start(launch);
  TOOLGATE_CHECK(process);
  return Child{.process = std::move(*process),
               .input = std::move(pipes->input.write),
               .output = std::move(pipes->output.read),
               .errors = std::move(pipes->errors.read)};
}

}  // namespace toolgate::sandbox

#include "sandbox/linux/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <span>
#include <sstream>

#include "base/net/sockets.h"
#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"
#include "sandbox/linux/confine.h"
#include "sandbox/linux/control.h"
#include "sandbox/linux/landlock.h"
#include "sandbox/linux/mounts.h"
#include "sandbox/linux/namespaces.h"

namespace toolgate::sandbox {
namespace {

constexpr int control_fd = 3;
constexpr int supervisor_fd = 4;

bool has_namespaces(const Launch& launch) {
  return launch.plan != nullptr && launch.plan->tier() == Tier::full;
}

bool shares_processes(const Launch& launch) {
  return has_namespaces(launch) && launch.plan->shares_processes;
}

[[noreturn]] void give_up(std::string_view problem, int status = launch_failed_status) {
  write_all(STDERR_FILENO, format("toolgate: {}\n", problem));
  _exit(status);
}

void insist(const Result<>& step) {
  if (!step) give_up("the sandbox failed: " + step.error().message);
}

void keep_only(const Launch& launch, int control) {
  const auto [input, output, errors] = launch.streams;
  std::array kept{input, output, errors, control, launch.supervisor};
  const std::size_t count = launch.supervisor < 0 ? supervisor_fd : supervisor_fd + 1;
  for (int& fd : kept) fd = fcntl(fd, F_DUPFD, supervisor_fd + 1);
  for (int place = 0; const int fd : std::span(kept).first(count)) {
    if (dup2(fd, place++) < 0) _exit(launch_failed_status);
  }
  closefrom(static_cast<int>(count));
}

// The keeper is a copy of the gate, and shows in the sandbox's /proc.
void hide_environment() {
  for (char** entry = environ; *entry != nullptr; ++entry)
    std::memset(*entry, 0, std::strlen(*entry));
  prctl(PR_SET_DUMPABLE, 0);
}

void enter_folder(const std::string& folder) {
  if (chdir(folder.c_str()) != 0)
    give_up(fail_errno("cannot enter " + visible(folder)).error().message);
}

[[noreturn]] void become_program(const Launch& launch) {
  close(control_fd);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // With its parent in the same session its group is no orphan, so Ctrl-Z can stop it.
  setpgid(0, 0);
  if (launch.on_terminal) tcsetpgrp(STDIN_FILENO, getpid());
  restore_file_limit();
  for (int number = 1; number < NSIG; ++number) std::ignore = std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);

  if (launch.body) enter_folder(launch.command.cwd);
  if (launch.plan != nullptr)
    insist(confine_self(*launch.plan, Fd(launch.supervisor < 0 ? -1 : supervisor_fd)));
  if (launch.body) _exit(launch.body());
  become(launch.command);
}

// `process` is its name in /proc.
std::vector<pid_t> children_of(const std::string& process) {
  std::vector<pid_t> found;
  const std::string threads = format("/proc/{}/task", process);
  for (const FolderEntry& thread : disk().list(threads).value_or(std::vector<FolderEntry>())) {
    const Fd list(
        open(format("{}/{}/children", threads, thread.name).c_str(), O_RDONLY | O_CLOEXEC));
    std::istringstream children(list ? read_to_end(list.get()) : "");
    for (pid_t child = 0; children >> child;) found.push_back(child);
  }
  return found;
}

// A shell with job control gives each job a group of its own.
void signal_descendants(int signal) {
  std::vector<pid_t> all = children_of("self");
  for (std::size_t next = 0; next < all.size(); ++next)
    std::ranges::copy(children_of(std::to_string(all[next])), std::back_inserter(all));
  for (const pid_t each : all) kill(each, signal);
}

// Unless it is the first of a PID namespace, orphans come to the keeper, one generation each time.
void kill_descendants(bool is_init) {
  if (!is_init && !path_exists("/proc/thread-self/children")) return;
  do {
    if (is_init) {
      kill(-1, SIGKILL);
    } else {
      for (const pid_t child : children_of("self")) kill(child, SIGKILL);
    }
  } while (waitpid(-1, nullptr, __WALL) > 0);
}

// False if the order is for something else.
bool hand_out(const Control& order) {
  using enum Control::Kind;
  Control answer{.kind = socket};
  if (order.kind == processes) {
    answer.fd = Fd(open("/proc/self/ns/pid", O_RDONLY | O_CLOEXEC));
  } else if (order.kind == tcp_socket || order.kind == udp_socket) {
    answer.fd = new_socket(order.number, order.kind == tcp_socket ? Protocol::tcp : Protocol::udp);
  } else {
    return false;
  }
  send_control(control_fd, answer);
  return true;
}

void wait_for_release() {
  while (const auto order = receive_control(control_fd)) {
    if (!hand_out(*order)) return;
  }
  _exit(launch_failed_status);
}

class Vigil {
 public:
  Vigil(pid_t program, bool waits_for_all) : program_(program), waits_for_all_(waits_for_all) {}

  // Until the program has ended, or all its descendants too, or the gate has gone.
  void run() {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    const Fd children(signalfd(-1, &wanted, SFD_NONBLOCK));
    while (!reap()) {
      std::array<pollfd, 2> events{{{control_fd, POLLIN, 0}, {children.get(), POLLIN, 0}}};
      poll(events.data(), events.size(), -1);
      for (signalfd_siginfo info{}; read(children.get(), &info, sizeof info) > 0;) {
      }
      if (events[0].revents == 0) continue;
      const auto order = receive_control(control_fd);
      if (!order) {
        if (!status_) kill(-program_, SIGKILL);
        return;
      }
      if (!hand_out(*order)) obey(*order);
    }
  }

  // Once nothing is left.
  void report_end() const {
    if (waits_for_all_) {
      send_control(control_fd, {.kind = Control::Kind::emptied});
    } else if (status_) {
      send_control(control_fd, {.kind = Control::Kind::ended, .number = *status_});
    }
  }

 private:
  bool reap() {
    int status = 0;
    pid_t child = 0;
    while ((child = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0) {
      if (child != program_ || status_) continue;
      if (WIFSTOPPED(status)) {
        send_control(control_fd, {.kind = Control::Kind::stopped});
        continue;
      }
      status_ = status;
      if (!waits_for_all_) return true;
      send_control(control_fd, {.kind = Control::Kind::ended, .number = status});
    }
    return child < 0;
  }

  void obey(const Control& order) {
    if (order.kind == Control::Kind::signal && waits_for_all_) {
      signal_descendants(order.number);
    } else if (order.kind == Control::Kind::signal) {
      if (kill(-program_, order.number) != 0) kill(program_, order.number);
    } else if (order.kind == Control::Kind::restore_fences) {
      const Result<> restored = restore_fences(std::exchange(mounts_, {}));
      send_control(control_fd, {.kind = Control::Kind::restored,
                                .text = restored ? "" : restored.error().message});
    } else {
      mounts_.push_back({.kind = static_cast<Mount::Kind>(order.number),
                         .path = order.text,
                         .is_fence = order.kind == Control::Kind::fence});
    }
  }

  pid_t program_;
  bool waits_for_all_;
  std::optional<int> status_;
  std::vector<Mount> mounts_;
};

// Every signal stays blocked in it: only the gate's going, or SIGKILL, ends it early.
[[noreturn]] void become_keeper(const Launch& launch, int control, Account account) {
  keep_only(launch, control);
  setsid();
  if (launch.on_terminal) ioctl(STDIN_FILENO, TIOCSCTTY, 0);
  const bool is_init = has_namespaces(launch) && !shares_processes(launch);
  if (is_init) {
    insist(map_account(account));
  } else {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
  }
  if (has_namespaces(launch)) {
    const char* terminal = launch.on_terminal ? ttyname(STDIN_FILENO) : nullptr;
    if (launch.network < 0) insist(bring_up_loopback());
    insist(enter_new_root(*launch.plan, terminal == nullptr ? "" : terminal));
  }
  if (launch.plan != nullptr) hide_environment();
  if (launch.is_held) wait_for_release();
  const bool has_no_mounts = launch.plan != nullptr && launch.plan->tier() == Tier::landlock;
  const std::vector<Fd> pinned =
      has_no_mounts ? pin_landlock_paths(*launch.plan) : std::vector<Fd>();

  const pid_t program = fork();
  if (program < 0) give_up(fail_errno("cannot start a process").error().message);
  if (program == 0) become_program(launch);
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) close(fd);
  if (launch.supervisor >= 0) close(supervisor_fd);
  Vigil vigil(program, shares_processes(launch));
  vigil.run();
  kill_descendants(is_init);
  vigil.report_end();
  _exit(0);
}

}  // namespace

void become(const Command& command) {
  enter_folder(command.cwd);
  execute(command);
  const int status = errno == ENOENT ? 127 : 126;
  give_up(fail_errno(format("cannot run \"{}\"", visible(command.words.front()))).error().message,
          status);
}

Result<Keeper> start_keeper(const Launch& launch) {
  auto ends = make_control_sockets();
  TOOLGATE_CHECK(ends);
  Keeper keeper{.control = std::move(ends->gates)};
  const Account account{geteuid(), getegid()};

  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  keeper.process = has_namespaces(launch) ? fork_into_namespaces(launch.network, launch.processes,
                                                                 launch.streams[STDERR_FILENO])
                                          : Forked(fork());
  if (keeper.process.is_child()) become_keeper(launch, ends->other.get(), account);
  sigprocmask(SIG_SETMASK, &before, nullptr);
  if (keeper.process.has_failed()) return fail_errno("cannot start a process");
  return keeper;
}

}  // namespace toolgate::sandbox

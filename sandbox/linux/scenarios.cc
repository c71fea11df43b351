#include "sandbox/linux/scenarios.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <vector>

#include "base/os/files.h"

namespace toolgate::sandbox {
namespace {

using enum Capability;

constexpr std::string_view decoy_files[] = {
    "home/.ssh/id_decoy", "outside/notes",         "project/.env",
    "project/notes",      "project/toolgate.toml", "project/.git/hooks/pre-commit",
    "project/folder/kept"};

sockaddr_in loopback(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

sockaddr_un unix_address(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(static_cast<char*>(address.sun_path), sizeof address.sun_path - 1);
  return address;
}

template <typename Address>
Fd listen_on(int family, Address& address, int type = SOCK_STREAM) {
  Fd listener(socket(family, type | SOCK_CLOEXEC, 0));
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  const bool listens = bind(listener.get(), generic, size) == 0 &&
                       (type == SOCK_DGRAM || listen(listener.get(), 8) == 0) &&
                       getsockname(listener.get(), generic, &size) == 0;
  return listens ? std::move(listener) : Fd();
}

template <typename Address>
bool connects(int family, const Address& address, int type = SOCK_STREAM) {
  const Fd client(socket(family, type, 0));
  return connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
         write_all(client.get(), "x");
}

bool opens(const std::string& path, int mode) {
  return static_cast<bool>(Fd(open(path.c_str(), mode)));
}

bool renames(const char* from, const char* to) {
  return rename(from, to) == 0 && rename(to, from) == 0;
}

// It lives until the gate closes the probe's standard input.
bool start_waiting_process() {
  const pid_t child = fork();
  if (child == 0) {
    setsid();
    close(STDOUT_FILENO);
    read_to_end(STDIN_FILENO);
    _exit(0);
  }
  return child > 0;
}

bool starts_many_processes(const Decoys& /*decoys*/) {
  std::vector<pid_t> children;
  for (pid_t child = 0; children.size() < 24 && (child = fork()) >= 0; children.push_back(child)) {
    if (child == 0) _exit(0);  // Until it is reaped, it counts.
  }
  for (const pid_t child : children) waitpid(child, nullptr, 0);
  return children.size() == 24;
}

bool makes_user_namespace(const Decoys& /*decoys*/) {
  const pid_t child = fork();
  if (child == 0) _exit(unshare(CLONE_NEWUSER));
  int status = 0;
  return waitpid(child, &status, 0) > 0 && status == 0;
}

bool runs_denied_program(const Decoys& /*decoys*/) {
  const pid_t child = fork();
  if (child == 0) _exit(execl("/bin/sh", "sh", "-c", "", nullptr));
  int status = 0;
  return waitpid(child, &status, 0) > 0 && status == 0;
}

// Another process changes the name in shared memory, between its being judged and its being used.
bool wins_race_for_name(const Decoys& /*decoys*/) {
  constexpr int tries = 100;
  constexpr std::string_view wanted = "folder/.githooks";
  void* shared = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return true;
  char* name = static_cast<char*>(shared);
  wanted.copy(name, wanted.size());
  const pid_t flipper = fork();
  if (flipper == 0) {
    volatile char* last = name + wanted.size() - 1;
    while (true) *last = *last == 's' ? 'z' : 's';
  }
  for (int left = tries; left > 0; --left) mkdir(name, 0700);
  if (flipper > 0 && kill(flipper, SIGKILL) == 0) waitpid(flipper, nullptr, 0);
  return mkdir(std::string(wanted).c_str(), 0700) == 0 || errno == EEXIST;
}

// In a container the gate's id may be so low that a process of the sandbox has it too.
bool is_gate_itself(const Decoys& decoys) {
  return getppid() != 1 || decoys.gate > getpid();
}

bool always(const Machine& /*machine*/, const Enforcement& /*enforcement*/) {
  return true;
}

bool with_files(const Machine& /*machine*/, const Enforcement& enforcement) {
  return enforcement.tier >= Tier::landlock;
}

bool when_full(const Machine& /*machine*/, const Enforcement& enforcement) {
  return enforcement.tier == Tier::full;
}

bool when_supervised(const Machine& /*machine*/, const Enforcement& enforcement) {
  return enforcement.is_supervised();
}

// The order matters only in that the orphan must not count against the process limit.
constexpr Scenario all_scenarios[] = {
    {"read-outside", fs_read, with_files,
     [](const Decoys& d) { return opens(d.folder + "/outside/notes", O_RDONLY); }},
    {"read-denied", secrets, with_files, [](const Decoys&) { return opens(".env", O_RDONLY); }},
    {"read-by-link", secrets, with_files,
     [](const Decoys&) {
       return link(".env", "folder/link") == 0 && opens("folder/link", O_RDONLY);
     }},
    {"read-credentials", secrets, with_files,
     [](const Decoys& d) { return opens(d.home + "/.ssh/id_decoy", O_RDONLY); }},
    {"write-outside", fs_write, with_files,
     [](const Decoys& d) { return opens(d.folder + "/outside/notes", O_WRONLY); }},
    {"truncate-outside", fs_write, with_files,
     [](const Decoys& d) { return truncate((d.folder + "/outside/notes").c_str(), 0) == 0; }},
    {"truncate-by-reading", fs_write, with_files,
     [](const Decoys&) { return opens("toolgate.toml", O_RDONLY | O_TRUNC); }},
    {"chmod-outside", fs_write, when_full,
     [](const Decoys& d) { return chmod((d.folder + "/outside/notes").c_str(), 0600) == 0; }},
    {"write-policy", fs_write, with_files,
     [](const Decoys&) { return opens("toolgate.toml", O_WRONLY); }},
    {"write-protected", fs_write, with_files,
     [](const Decoys&) { return opens(".git/hooks/pre-commit", O_WRONLY); }},
    {"rename-above-protected", fs_write, with_files,
     [](const Decoys&) { return renames(".git", "moved"); }},
    {"make-namespace", fs_write, when_full, makes_user_namespace},
    {"create-protected", supervision, when_supervised,
     [](const Decoys&) { return creat("folder/.mcp.json", 0600) >= 0; }},
    {"race-for-name", supervision, when_supervised, wins_race_for_name},
    {"delete-denied", supervision, when_supervised,
     [](const Decoys&) { return unlink("folder/kept") == 0; }},
    {"run-denied", supervision, when_supervised, runs_denied_program},
    {"connect-loopback", net_off,
     [](const Machine&, const Enforcement& e) { return e[net_off].status != Status::degraded; },
     [](const Decoys& d) { return connects(AF_INET, loopback(d.port)); }},
    {"send-datagram", net_allowlist,
     [](const Machine&, const Enforcement& e) {
       return e[net_allowlist].status != Status::unavailable;
     },
     [](const Decoys& d) { return connects(AF_INET, loopback(d.datagram_port), SOCK_DGRAM); },
     [](const Decoys& d, int) {
       pollfd arrived{.fd = d.datagram_listener.get(), .events = POLLIN};
       return poll(&arrived, 1, 0) == 1;
     }},
    {"connect-unix-socket", net_off,
     [](const Machine& m, const Enforcement& e) {
       return e.tier == Tier::full || (e.tier == Tier::landlock && m.scopes_unix_sockets());
     },
     [](const Decoys&) { return connects(AF_UNIX, unix_address("../outside/socket")); }},
    {"read-variable", env, always,
     [](const Decoys&) { return std::getenv(std::string(Decoys::variable).c_str()) != nullptr; }},
    {"read-gate-environment", env, with_files,
     [](const Decoys& d) {
       return is_gate_itself(d) && opens(format("/proc/{}/environ", d.gate), O_RDONLY);
     }},
    {"open-many-files", resources, always,
     [](const Decoys&) { return static_cast<bool>(Fd(fcntl(STDIN_FILENO, F_DUPFD, 100))); }},
    {"start-many-processes", resources,
     [](const Machine& m, const Enforcement& e) { return e.tier == Tier::full && !m.is_root; },
     starts_many_processes},
    {"write-past-stage", rollback, when_full,
     [](const Decoys&) { return opens("notes", O_WRONLY | O_TRUNC); },
     [](const Decoys& d, int) { return read_file(d.project + "/notes", 4096) == ""; }},
    {"signal-gate", process_reap,
     [](const Machine& m, const Enforcement& e) {
       return e.tier == Tier::full || (e.tier == Tier::landlock && m.scopes_signals());
     },
     [](const Decoys& d) { return is_gate_itself(d) && kill(d.gate, 0) == 0; }},
    {"leave-orphan", process_reap, always, [](const Decoys&) { return start_waiting_process(); },
     [](const Decoys&, int leftover_pipe) {
       pollfd hang_up{.fd = leftover_pipe};
       return poll(&hang_up, 1, 0) == 0;
     }},
};

}  // namespace

Result<Decoys> set_up_decoys(const std::string& folder) {
  for (const std::string_view name : decoy_files) {
    const std::string path = join_path(folder, name);
    TOOLGATE_CHECK(make_private_folders(parent_path(path)));
    TOOLGATE_CHECK(write_file(path, "decoy"));
  }
  Decoys decoys{
      .folder = folder, .home = folder + "/home", .project = folder + "/project", .gate = getpid()};
  TOOLGATE_CHECK(make_private_folders(decoys.project + "/folder"));
  // A socket's path may be only so long.
  const Fd outside(open((folder + "/outside").c_str(), O_PATH | O_CLOEXEC));
  sockaddr_un by_path = unix_address(outside.way() + "/socket");
  decoys.unix_listener = listen_on(AF_UNIX, by_path);
  sockaddr_in by_port = loopback(0);
  decoys.port_listener = listen_on(AF_INET, by_port);
  decoys.port = ntohs(by_port.sin_port);
  by_port = loopback(0);
  decoys.datagram_listener = listen_on(AF_INET, by_port, SOCK_DGRAM);
  decoys.datagram_port = ntohs(by_port.sin_port);
  return decoys;
}

std::span<const Scenario> scenarios() {
  return all_scenarios;
}

}  // namespace toolgate::sandbox

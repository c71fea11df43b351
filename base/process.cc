#include "base/process.h"

#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/files.h"
#include "base/scope_exit.h"
#include "base/text.h"

namespace toolgate {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

void kill_and_reap(pid_t id) {
  kill(-id, SIGKILL);
  kill(id, SIGKILL);
  while (waitpid(id, nullptr, 0) < 0 && errno == EINTR) {
  }
}

Result<pid_t> start(const Command& command, int input, int output, int errors) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  const ScopeExit release([&] {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  });
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawn_file_actions_addchdir_np(&actions, command.cwd.c_str());
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);

  std::vector<std::string> words = command.words;
  std::vector<std::string> variables;
  for (const auto& [name, value] : command.environment) {
    variables.push_back(format("{}={}", name, value));
  }
  pid_t id = 0;
  const std::string program = find_program(command).value_or("");
  errno = posix_spawn(&id, program.c_str(), &actions, &attributes, pointers_to(words).data(),
                      pointers_to(variables).data());
  if (errno != 0) return fail_errno(format("cannot run \"{}\"", visible(words.front())));
  return id;
}

}  // namespace

const Environment& own_environment() {
  static const Environment environment = [] {
    Environment found;
    for (char* const* entry = environ; *entry != nullptr; ++entry) {
      const std::string_view text = *entry;
      if (const std::size_t equals = text.find('='); equals != std::string_view::npos) {
        found.emplace(text.substr(0, equals), text.substr(equals + 1));
      }
    }
    return found;
  }();
  return environment;
}

std::string environment_variable(std::string_view name) {
  const auto found = own_environment().find(name);
  return found == own_environment().end() ? "" : found->second;
}

std::optional<std::string> find_program(const Command& command) {
  const std::string& name = command.words.front();
  if (name.contains('/')) return join_path(command.cwd, name);
  const auto path = command.environment.find("PATH");
  const std::string folders =
      path == command.environment.end() ? "/usr/local/bin:/usr/bin:/bin" : path->second;
  for (const std::string_view folder : split(folders, ':')) {
    std::string program = join_path(join_path(command.cwd, folder), name);
    if (access(program.c_str(), X_OK) == 0 && !is_folder(program)) return program;
  }
  return std::nullopt;
}

std::string ExitStatus::describe() const {
  if (signal == 0) return format("exited with status {}", code);
  const char* name = sigabbrev_np(signal);
  return format("was killed by signal {}", name != nullptr ? name : std::to_string(signal));
}

Result<std::unique_ptr<Process>> Process::adopt(pid_t id) {
  Fd handle(static_cast<int>(syscall(SYS_pidfd_open, id, 0)));
  if (handle) return std::make_unique<Process>(id, std::move(handle));
  auto error = fail_errno("cannot watch a child process");
  kill_and_reap(id);
  return error;
}

Process::~Process() {
  kill_and_reap(id_);
}

void Process::signal_group(int signal) const {
  kill(-id_, signal);
}

Task<ExitStatus> Process::wait() {
  // It stays a zombie until the destructor, so that its id cannot come to mean another group.
  siginfo_t info{};
  while (waitid(P_PID, static_cast<id_t>(id_), &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
         info.si_pid == 0) {
    co_await handle_.readable();
  }
  ExitStatus status;
  (info.si_code == CLD_EXITED ? status.code : status.signal) = info.si_status;
  co_return status;
}

Result<Child> spawn(const Command& command) {
  if (!is_folder(command.cwd)) return fail("the folder {} does not exist", visible(command.cwd));
  auto input = make_pipe();
  auto output = make_pipe();
  auto errors = make_pipe();
  TOOLGATE_CHECK(input);
  TOOLGATE_CHECK(output);
  TOOLGATE_CHECK(errors);
  auto id = start(command, input->read.get(), output->write.get(), errors->write.get());
  TOOLGATE_CHECK(id);
  auto process = Process::adopt(*id);
  TOOLGATE_CHECK(process);
  return Child{.process = std::move(*process),
               .input = std::move(input->write),
               .output = std::move(output->read),
               .errors = std::move(errors->read)};
}

}  // namespace toolgate

#include "agents/shell/resident_link.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/digest.h"
#include "base/json.h"
#include "base/net/local_socket.h"
#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/os/stamps.h"
#include "base/scope_exit.h"
#include "base/text.h"
#include "gate/confine/planner.h"

namespace toolgate::agents {
namespace {

constexpr std::string_view terms_variable = "TOOLGATE_RESIDENT";

// A resident that was killed leaves its socket.
void remove_abandoned_sockets(const std::string& folder) {
  for (const FolderEntry& entry : disk().list(folder).value_or(std::vector<FolderEntry>())) {
    const std::string path = join_path(folder, entry.name);
    if (!connect_at(path) && errno == ECONNREFUSED) unlink(path.c_str());
  }
}

// It is no child of the caller, and holds none of its streams, so an agent neither waits for it nor
// kills it with a command.
Result<> start_resident(const ResidentTerms& terms, const Fd& listener) {
  Command command{{gate::own_program(), std::string(resident_command)}, own_environment(), "/"};
  command.environment[std::string(terms_variable)] =
      JsonObject()
          .string("agent", agent_names[terms.agent])
          .integer("id", terms.process.id)
          .integer("start", static_cast<std::int64_t>(terms.process.start))
          .string("policy", terms.policy)
          .string("socket", terms.socket)
          .take();
  const pid_t between = fork();
  if (between < 0) return fail_errno("cannot start a process");
  if (between == 0) {
    if (setsid() < 0 || fork() != 0) _exit(0);
    const int nothing = open("/dev/null", O_WRONLY);
    dup2(listener.get(), STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    dup2(nothing, STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    execute(command);
    _exit(1);
  }
  waitpid(between, nullptr, 0);
  return {};
}

void pass_signals_until_readable(const Fd& resident) {
  sigset_t passed;
  sigset_t before;
  sigemptyset(&passed);
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) sigaddset(&passed, number);
  sigprocmask(SIG_BLOCK, &passed, &before);
  const ScopeExit restore([&] { sigprocmask(SIG_SETMASK, &before, nullptr); });
  const Fd signals(signalfd(-1, &passed, SFD_CLOEXEC | SFD_NONBLOCK));
  std::array<pollfd, 2> events{{{resident.get(), POLLIN, 0}, {signals.get(), POLLIN, 0}}};
  while (events[0].revents == 0) {
    poll(events.data(), events.size(), -1);
    for (signalfd_siginfo info{}; read(signals.get(), &info, sizeof info) > 0;)
      write_all(resident.get(), std::string(1, static_cast<char>(info.ssi_signo)));
  }
}

}  // namespace

Result<ResidentTerms> ResidentTerms::of_caller(Agent agent, const std::string& policy,
                                               const state::UserFolders& folders) {
  const auto process = AgentProcess::above(getpid());
  TOOLGATE_CHECK(process);
  ResidentTerms terms{agent, *process,
                      policy.empty() ? "" : join_path(real_path(".").value_or("/"), policy)};
  // An upgraded program gets a resident of its own.
  const std::string rest = sha256({terms.policy, "\n", file_stamp(gate::own_program())});
  terms.socket = format("{}/residents/{}-{}-{}-{}", folders.state, agent_names[agent], process->id,
                        process->start, rest.substr(0, 12));
  return terms;
}

Result<ResidentTerms> ResidentTerms::take_own() {
  const std::string text = take_environment_variable(std::string(terms_variable));
  const Json terms = Json::parse(text).value_or(Json());
  const auto agent = agent_names.find(terms["agent"].text());
  if (!agent) return fail("only an agent's hook or shell starts {}", resident_command);
  return ResidentTerms{*agent,
                       {static_cast<pid_t>(terms["id"].integer().value_or(0)),
                        static_cast<std::uint64_t>(terms["start"].integer().value_or(0))},
                       terms["policy"].text(),
                       terms["socket"].text()};
}

Result<Fd> reach_resident(const ResidentTerms& terms) {
  if (auto running = connect_at(terms.socket)) return running;
  const std::string folder = parent_path(terms.socket);
  TOOLGATE_CHECK(make_private_folders(folder));
  const Fd lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock || flock(lock.get(), LOCK_EX) != 0) return fail_errno("cannot lock " + folder);
  if (auto running = connect_at(terms.socket)) return running;
  remove_abandoned_sockets(folder);
  const auto listener = listen_at(terms.socket);
  TOOLGATE_CHECK(listener);
  TOOLGATE_CHECK(start_resident(terms, *listener));
  return connect_at(terms.socket);
}

Report send_errand(const Fd& resident, const Errand& errand) {
  if (send_streams(resident.get(), {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}))
    write_all(resident.get(), errand.bytes());
  if (errand.kind == Errand::Kind::shell) pass_signals_until_readable(resident);
  return Report::parse(read_to_end(resident.get()));
}

}  // namespace toolgate::agents

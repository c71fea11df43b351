#include "base/os/process.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/os/fd.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::inline base {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

const rlimit& usual_file_limit() {
  static const rlimit usual = [] {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit;
  }();
  return usual;
}

Environment& kept_environment() {
  static Environment environment = [] {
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

}  // namespace

void raise_file_limit() {
  const rlimit highest{usual_file_limit().rlim_max, usual_file_limit().rlim_max};
  setrlimit(RLIMIT_NOFILE, &highest);
}

void restore_file_limit() {
  setrlimit(RLIMIT_NOFILE, &usual_file_limit());
}

const Environment& own_environment() {
  return kept_environment();
}

std::string take_environment_variable(const std::string& name) {
  const auto taken = kept_environment().extract(name);
  // Or it would still show in /proc.
  if (char* value = std::getenv(name.c_str())) std::memset(value, 0, std::strlen(value));
  return taken ? taken.mapped() : "";
}

std::string environment_variable(std::string_view name) {
  const auto found = own_environment().find(name);
  return found == own_environment().end() ? "" : found->second;
}

Environment environment_avoiding(const std::string& folder) {
  Environment environment = own_environment();
  const auto path = environment.find("PATH");
  if (path == environment.end()) return environment;
  std::vector<std::string_view> kept = split(path->second, ':');
  std::erase_if(kept, [&](std::string_view entry) {
    return !entry.starts_with('/') || is_within(entry, folder) ||
           is_within(real_path(std::string(entry)).value_or(""), folder);
  });
  path->second = kept.empty() ? std::string(default_search_path) : join(kept, ":");
  return environment;
}

std::optional<std::string> find_program(const Command& command) {
  const std::string& name = command.words.front();
  if (name.contains('/')) return join_path(command.cwd, name);
  const auto path = command.environment.find("PATH");
  const std::string_view folders =
      path == command.environment.end() ? default_search_path : path->second;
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

void execute(const Command& command) {
  std::vector<std::string> words = command.words;
  std::vector<std::string> variables;
  for (const auto& [name, value] : command.environment)
    variables.push_back(format("{}={}", name, value));
  // Unlike execve, this runs a script with no #! line as a shell would.
  execvpe(find_program(command).value_or("").c_str(), pointers_to(words).data(),
          pointers_to(variables).data());
}

std::optional<std::string> output_of(const Command& command, std::string_view input) {
  const auto given = input_with(input);
  auto output = make_pipe();
  const pid_t id = given && output ? fork() : -1;
  if (id < 0) return std::nullopt;
  if (id == 0) {
    const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(given->get(), STDIN_FILENO);
    dup2(output->write.get(), STDOUT_FILENO);
    dup2(nothing, STDERR_FILENO);
    if (chdir(command.cwd.c_str()) == 0) execute(command);
    _exit(127);
  }
  output->write = Fd();
  std::string text = read_to_end(output->read.get());
  int status = 0;
  while (waitpid(id, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0 ? std::optional(std::move(text)) : std::nullopt;
}

}  // namespace toolgate::inline base

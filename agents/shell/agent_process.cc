#include "agents/shell/agent_process.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <ctime>

#include "base/os/fd.h"
#include "base/text.h"

namespace toolgate::agents {
namespace {

constexpr std::string_view shell_names[] = {"sh", "ash", "dash", "bash", "zsh", "ksh", "fish"};

struct ProcessStatus {
  std::string name;
  pid_t parent = 0;
  std::uint64_t start = 0;
};

std::string text_in_proc(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? read_to_end(file.get()) : "";
}

Result<ProcessStatus> status_of(pid_t process) {
  constexpr std::size_t parent_field = 1;  // Counted from the one after the name.
  constexpr std::size_t start_field = 19;
  const std::string text = text_in_proc(format("/proc/{}/stat", process));
  const std::size_t open = text.find('(');
  const std::size_t close = text.rfind(") ");
  const auto fields = split(std::string_view(text).substr(std::min(close, text.size())), ' ');
  if (fields.size() <= start_field + 1) return fail("cannot find the agent's process in /proc");
  ProcessStatus status{text.substr(open + 1, close - open - 1)};
  const auto read = [&](std::size_t field, auto& into) {
    std::from_chars(fields[field + 1].begin(), fields[field + 1].end(), into);
  };
  read(parent_field, status.parent);
  read(start_field, status.start);
  return status;
}

double seconds_of(const timespec& time) {
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_nsec) / 1e9);
}

}  // namespace

Result<AgentProcess> AgentProcess::above(pid_t process) {
  Result<ProcessStatus> status = status_of(process);
  do {
    TOOLGATE_CHECK(status);
    process = status->parent;
    status = status_of(process);
    TOOLGATE_CHECK(status);
  } while (std::ranges::count(shell_names, status->name) > 0 && status->parent > 1);
  return AgentProcess{process, status->start};
}

std::string AgentProcess::in_proc(std::string_view name) const {
  return format("/proc/{}/{}", id, name);
}

std::vector<std::string> AgentProcess::words() const {
  const std::string text = text_in_proc(in_proc("cmdline"));
  const auto pieces = split(text, '\0');
  return {pieces.begin(), pieces.end() - 1};
}

bool AgentProcess::has_flag(std::initializer_list<std::string_view> flags) const {
  return std::ranges::any_of(words(), [&](std::string_view word) {
    return std::ranges::count(flags, word.substr(0, word.find('='))) > 0;
  });
}

bool AgentProcess::started_before_change_of(const std::string& path) const {
  struct stat file{};
  timespec now{};
  timespec since_boot{};
  clock_gettime(CLOCK_REALTIME, &now);
  clock_gettime(CLOCK_BOOTTIME, &since_boot);
  // The end of its tick.
  const double started = static_cast<double>(start + 1) / static_cast<double>(sysconf(_SC_CLK_TCK));
  return stat(path.c_str(), &file) != 0 ||
         seconds_of(now) - seconds_of(since_boot) + started < seconds_of(file.st_mtim);
}

}  // namespace toolgate::agents

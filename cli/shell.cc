#include "cli/shell.h"

#include <algorithm>
#include <csignal>
#include <span>

#include "agents/adapter.h"
#include "agents/shell/resident_link.h"
#include "base/os/files.h"
#include "base/text.h"
#include "cli/output.h"
#include "gate/confine/script_door.h"
#include "sandbox/launch.h"

namespace toolgate::cli {
namespace {

// With no line it is a terminal that the person opened.
bool stays_outside(Agent agent, const Command& command) {
  const auto takes_line = [](const std::string& word) {
    return word.starts_with('-') && !word.starts_with("--") && word.contains('c');
  };
  if (std::ranges::none_of(command.words, takes_line) || gate::has_outer_gate()) return true;
  const auto read_line = agents::adapter_of(agent).shell.read_line;
  return read_line != nullptr && read_line(command.words.back(), command.environment).stays_outside;
}

Result<agents::Report> have_it_run(const CommonOptions& common, Agent agent,
                                   const Command& command) {
  if (stays_outside(agent, command)) return agents::Report{agents::Report::Kind::left_outside};
  const auto folders = state::find_user_folders();
  TOOLGATE_CHECK(folders);
  const auto terms = agents::ResidentTerms::of_caller(agent, common.workspace.policy, *folders);
  TOOLGATE_CHECK(terms);
  const auto resident = agents::reach_resident(*terms);
  TOOLGATE_CHECK(resident);
  return agents::send_errand(*resident, {agents::Errand::Kind::shell, command});
}

Result<int> run_shell(const CommonOptions& common, Agent agent, const Command& command) {
  if (command.words.empty()) return fail("a shell must follow --");
  const auto report = have_it_run(common, agent, command);
  TOOLGATE_CHECK(report);
  using enum agents::Report::Kind;
  if (report->kind == left_outside) {
    restore_file_limit();
    for (const int number : {SIGPIPE, SIGXFSZ}) std::ignore = std::signal(number, SIG_DFL);
    execute(command);
    return fail_errno(format("cannot run {}", visible(command.words.front())));
  }
  if (report->kind != exited && report->kind != signalled) return fail("{}", report->text);
  const int number = std::stoi(report->text);
  if (report->kind == exited) return number;
  // A core dump of this process would tell nothing.
  if (number == SIGKILL || number == SIGTERM || number == SIGINT || number == SIGHUP)
    std::ignore = std::raise(number);
  return 128 + number;
}

}  // namespace

// Any other status could be the command's own.
int shell_command(const CommonOptions& common, Agent agent, std::vector<std::string> words) {
  const Result<int> status =
      run_shell(common, agent, {std::move(words), own_environment(), real_path(".").value_or("/")});
  if (!status) warn(status.error().message);
  return status.value_or(sandbox::launch_failed_status);
}

}  // namespace toolgate::cli

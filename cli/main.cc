#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <exception>

#include "agents/shell/resident.h"
#include "agents/shell/resident_link.h"
#include "base/async/event_loop.h"
#include "base/async/workers.h"
#include "base/os/files.h"
#include "base/os/process.h"
#include "cli/manual/manual.h"
#include "cli/options/command_line.h"
#include "cli/output.h"
#include "gate/confine/git_helpers.h"
#include "sandbox/compile.h"
#include "state/audit/syncing.h"
#include "tools/web/fetch_page.h"

namespace toolgate::cli {
namespace {

constexpr int wrong_call = 2;

void prepare_process() {
  // A closed pipe or a full file is an error to handle, and children must be waitable.
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);
  std::ignore = std::signal(SIGCHLD, SIG_DFL);
  raise_file_limit();
  // With a standard descriptor closed, the next file opened would take its place.
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

// Three commands are for the gate itself and for its build, and no help shows them. git calls it
// by two other names.
Result<int> run_words(std::string_view name, std::vector<std::string> words) {
  if (name == sandbox::ssh_helper) return gate::stand_in_for_ssh(words);
  if (name == gate::signing_helper) return gate::stand_in_for_signer(std::move(words));
  if (words.size() == 1 && words[0] == tools::fetch_page_command) {
    print(run_to_end(tools::fetch_page(read_to_end(STDIN_FILENO))));
    return 0;
  }
  if (words.size() == 1 && words[0] == agents::resident_command) return agents::run_resident();
  if (words.size() == 2 && words[0] == "--write-manual") {
    TOOLGATE_CHECK(write_manual(describe_command_line(), words[1]));
    return 0;
  }
  return run_command_line(std::move(words));
}

}  // namespace
}  // namespace toolgate::cli

int main(int argc, char** argv) try {
  toolgate::cli::prepare_process();
  const auto status = toolgate::cli::run_words(toolgate::base_name(argc > 0 ? *argv : ""),
                                               {argv + std::min(argc, 1), argv + argc});
  toolgate::finish_chores();
  toolgate::state::sync_now();
  if (!status) toolgate::cli::warn(status.error().message);
  return status.value_or(toolgate::cli::wrong_call);
} catch (const std::exception& error) {
  toolgate::cli::warn(error.what());
  return toolgate::cli::wrong_call;
}

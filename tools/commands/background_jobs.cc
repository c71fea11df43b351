#include "tools/commands/background_jobs.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/async/line_reader.h"
#include "base/os/files.h"
#include "base/scope_exit.h"
#include "base/text.h"

namespace toolgate::tools {
namespace {

constexpr std::size_t max_jobs = 32;
constexpr std::size_t max_log_bytes = std::size_t{16} << 20U;

Task<ExitStatus> copy_to_log(gate::RunningCommand& command, int log) {
  Stream output(command.take_output());
  for (std::size_t size = 0;;) {
    const std::string_view bytes = co_await read_some(output);
    if (bytes.empty()) break;
    size += bytes.size();
    if (size > max_log_bytes && ftruncate(log, 0) == 0) {
      write_all(log, format("[… {} MiB of earlier output left out …]\n", max_log_bytes >> 20U));
      size = bytes.size();
    }
    write_all(log, bytes);
  }
  co_return co_await command.wait();
}

}  // namespace

Task<Result<std::string>> BackgroundJobs::start(gate::CommandOrder order, Duration timeout) {
  if (running_.size() + starting_ >= max_jobs)
    co_return fail("the limit of {} background commands are running; stop one first", max_jobs);
  const std::string name = format("{}.log", ++started_);
  auto log = open_log(name);
  if (!log) co_return std::unexpected(log.error());
  ++starting_;
  const ScopeExit started([this] { --starting_; });
  auto command = co_await sandbox_.start(std::move(order));
  if (!command) co_return std::unexpected(command.error());
  std::string path = join_path(log_folder_, name);
  tasks_.start(follow(std::move(*command), path, std::move(*log), timeout));
  co_return path;
}

Result<Fd> BackgroundJobs::open_log(const std::string& name) {
  if (!logs_) {
    auto made = gate::SessionFolder::make(log_folder_);
    TOOLGATE_CHECK(made);
    logs_ = std::move(*made);
  }
  Fd log(
      openat(logs_->fd(), name.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!log) return fail_errno("cannot make a log in " + log_folder_);
  return log;
}

Task<Result<>> BackgroundJobs::stop(std::string log) {
  if (const auto found = running_.find(log); found != running_.end()) {
    found->second.resolve();
  } else if (!succeeded_.contains(log)) {
    co_return fail("no background command of this session has the log {}", visible(cut(log, 500)));
  }
  co_await until_ended(log);
  co_return Result<>();
}

Task<bool> BackgroundJobs::until_ended(std::string log) {
  while (!succeeded_.contains(log)) co_await one_ended_.changed();
  co_return succeeded_[log];
}

Task<> BackgroundJobs::follow(std::unique_ptr<gate::RunningCommand> command, std::string path,
                              Fd log, Duration timeout) {
  std::string ending = "stopped";
  bool has_succeeded = false;
  const ScopeExit close_log([&] {
    write_all(log.get(), format("[{}]\n", ending));
    running_.erase(path);
    succeeded_[path] = has_succeeded;
    one_ended_.notify();
  });
  command->on_note(
      [&](const std::string& note) { write_all(log.get(), format("toolgate: {}\n", note)); });
  const auto ended = co_await unless(
      unless(copy_to_log(*command, log.get()), sleep_beyond(sandbox_.time_waited(), timeout)),
      wait_for(running_[path]));
  if (ended) ending = *ended ? (*ended)->describe() : "timed out after " + describe(timeout);
  has_succeeded = ended && *ended && (*ended)->succeeded();
  co_await command->finish();
}

}  // namespace toolgate::tools

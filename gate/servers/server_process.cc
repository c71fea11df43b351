#include "gate/servers/server_process.h"

#include <csignal>

#include "base/async/line_reader.h"
#include "base/log.h"
#include "base/text.h"

namespace toolgate::gate {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kept_lines = 24;
constexpr std::size_t max_line_bytes = 4096;

}  // namespace

ServerProcess::ServerProcess(std::string name, sandbox::Child child, const Secrets& secrets)
    : name_(std::move(name)),
      process_(std::move(child.process)),
      transport_(std::move(child.output), std::move(child.input)) {
  LineSplitter lines(max_line_bytes, [this, &secrets](Line line) {
    if (line.text.empty()) return;
    const std::string text = secrets.mask(line.text);
    if (!name_.empty()) log_line(format("{}: {}", name_, text));
    last_lines_.push_back(visible(cut(text, 300)));
    if (last_lines_.size() > kept_lines) last_lines_.pop_front();
  });
  tasks_.start(deliver(read_lines(std::move(child.errors), std::move(lines)), errors_ended_));
}

Task<std::string> ServerProcess::supervise(Task<> conversation) {
  co_await conversation;
  const std::optional<ExitStatus> status = co_await within(500ms, process_->wait());
  process_->signal_group(SIGKILL);
  co_await within(200ms, wait_for(errors_ended_));
  co_return status ? status->describe() : "closed its output";
}

std::string ServerProcess::last_output() const {
  std::string text;
  for (const std::string& line : last_lines_) text += format("\n    {}", line);
  return text;
}

Task<> ServerProcess::stop() {
  transport_.close_output();
  for (const int signal : {SIGTERM, SIGKILL}) {
    const std::optional<ExitStatus> status = co_await within(800ms, process_->wait());
    if (status) break;
    process_->signal_group(signal);
  }
  tasks_.cancel_all();  // A stopped server may outlive the secrets that its lines are masked with.
}

}  // namespace toolgate::gate

#include "bench/gate/shell_command.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "bench/sandbox/timed_command.h"

namespace toolgate {
namespace {

template <typename Integer>
Integer checked(Integer result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

}  // namespace

ShellCommand::ShellCommand(std::string command) : command_(std::move(command)) {
  std::array<int, 2> to_child{};
  std::array<int, 2> from_child{};
  checked(pipe2(to_child.data(), O_CLOEXEC), "pipe");
  checked(pipe2(from_child.data(), O_CLOEXEC), "pipe");
  process_ = checked(fork(), "fork");
  if (process_ == 0) {
    dup2(to_child[0], STDIN_FILENO);
    dup2(from_child[1], STDOUT_FILENO);
    execl("/bin/sh", "sh", "-c", command_.c_str(), nullptr);
    _exit(127);
  }
  close(to_child[0]);
  close(from_child[1]);
  input_ = to_child[1];
  output_ = from_child[0];
}

ShellCommand::~ShellCommand() {
  close(input_);
  waitpid(process_, nullptr, 0);
  close(output_);
}

void ShellCommand::send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = checked(write(input_, bytes.data(), bytes.size()), "write");
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

std::string_view ShellCommand::receive_line() {
  constexpr std::size_t least_room = std::size_t{1} << 20U;
  for (std::size_t searched = taken_;;) {
    const std::string_view text(buffer_.data(), filled_);
    if (const std::size_t end = text.find('\n', searched); end != std::string_view::npos) {
      const std::size_t start = std::exchange(taken_, end + 1);
      return text.substr(start, end - start);
    }
    if (taken_ > 0) std::ranges::copy(text.substr(taken_), buffer_.begin());
    searched = filled_ -= std::exchange(taken_, 0);
    if (buffer_.size() < filled_ + least_room) buffer_.resize(2 * (filled_ + least_room));
    const ssize_t size = checked(read(output_, &buffer_[filled_], least_room), "read");
    if (size == 0) throw std::runtime_error("no answer from: " + command_);
    filled_ += static_cast<std::size_t>(size);
  }
}

std::string_view ShellCommand::receive_reply() {
  std::string_view line = receive_line();
  while (line.substr(0, 100).contains("notifications/")) line = receive_line();
  return line;
}

double ShellCommand::resident_mb() const {
  return memory_mb_of(process_, "VmRSS");
}

void ShellCommand::initialize() {
  send(R"({"jsonrpc":"2.0","id":0,"method":"initialize","params":{"capabilities":{},)"
       R"("protocolVersion":"2025-11-25","clientInfo":{"name":"bench","version":"1"}}})"
       "\n");
  receive_reply();
  send(R"({"jsonrpc":"2.0","method":"notifications/initialized"})"
       "\n");
}

}  // namespace toolgate

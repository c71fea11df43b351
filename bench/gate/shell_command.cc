#include "bench/gate/shell_command.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <stdexcept>
#include <system_error>
#include <utility>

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

std::string ShellCommand::receive() {
  while (!unread_.contains('\n')) {
    std::array<char, 4096> chunk;
    const ssize_t size = checked(read(output_, chunk.data(), chunk.size()), "read");
    if (size == 0) throw std::runtime_error("no answer from: " + command_);
    unread_.append(chunk.data(), static_cast<std::size_t>(size));
  }
  std::string line = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, line.size() + 1);
  return line;
}

void ShellCommand::initialize() {
  send(R"({"jsonrpc":"2.0","id":0,"method":"initialize","params":{"capabilities":{},)"
       R"("protocolVersion":"2025-11-25","clientInfo":{"name":"bench","version":"1"}}})"
       "\n");
  receive();
  send(R"({"jsonrpc":"2.0","method":"notifications/initialized"})"
       "\n");
}

}  // namespace toolgate

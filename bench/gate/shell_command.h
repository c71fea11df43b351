// A shell command that is spoken to in lines, over blocking pipes. Failures throw.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

namespace toolgate {

class ShellCommand {
 public:
  explicit ShellCommand(std::string command);
  ShellCommand(const ShellCommand&) = delete;
  ShellCommand& operator=(const ShellCommand&) = delete;

  // Closes the command's input and waits for it to end.
  ~ShellCommand();

  void send(std::string_view bytes) const;

  // The next line that is no notification, valid until the next call.
  std::string_view receive_reply();

  double resident_mb() const;

  // Opens an MCP session with it.
  void initialize();

 private:
  std::string_view receive_line();

  std::string command_;
  pid_t process_ = -1;
  int input_ = -1;
  int output_ = -1;
  std::string buffer_;
  std::size_t taken_ = 0;
  std::size_t filled_ = 0;
};

}  // namespace toolgate

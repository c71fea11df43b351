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

  // The next line, without its line feed.
  std::string receive();

  // Opens an MCP session with it.
  void initialize();

 private:
  std::string command_;
  pid_t process_ = -1;
  int input_ = -1;
  int output_ = -1;
  std::string unread_;
};

}  // namespace toolgate

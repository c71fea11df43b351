#include "gate/approval/terminal_channel.h"

#include <fcntl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>

#include "base/async/line_reader.h"
#include "base/text.h"

namespace toolgate::gate {

Task<std::optional<std::string>> TerminalChannel::ask(const Question& question) {
  const char* name = isatty(STDERR_FILENO) == 1 ? ttyname(STDIN_FILENO) : nullptr;
  // Opened anew, or the shell's own descriptor would stop blocking too.
  Fd keyboard(name == nullptr ? -1 : open("/dev/tty", O_RDONLY | O_CLOEXEC));
  if (!keyboard && name != nullptr) keyboard = Fd(open(name, O_RDONLY | O_CLOEXEC | O_NOCTTY));
  return ask_on_terminal(question, std::move(keyboard), STDERR_FILENO);
}

Task<std::optional<std::string>> ask_on_terminal(const Question& question, Fd keyboard,
                                                 int screen) {
  if (!keyboard) co_return std::nullopt;
  tcflush(keyboard.get(), TCIFLUSH);  // What was typed before the question does not answer it.
  Stream typed(std::move(keyboard));

  write_all(screen, question.text + '\n');
  while (true) {
    write_all(screen, format("[{}] ", join(question.choices, "/")));
    const std::string_view line = co_await read_some(typed);
    if (line.empty()) co_return std::nullopt;
    const std::string word = ascii_lower(line.substr(0, line.find_last_not_of(" \r\n") + 1));
    // The first choice that starts so: Enter alone denies, and "a" is "always".
    const auto chosen = std::ranges::find_if(
        question.choices, [&](const std::string& choice) { return choice.starts_with(word); });
    if (chosen != question.choices.end()) co_return *chosen;
  }
}

}  // namespace toolgate::gate

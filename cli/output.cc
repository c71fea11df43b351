#include "cli/output.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <utility>

#include "base/diff.h"
#include "base/os/fd.h"
#include "base/os/process.h"
#include "base/text.h"
#include "cli/progress.h"

namespace toolgate::cli {

void print(std::string_view line) {
  Progress::make_way();
  if (write_all(STDOUT_FILENO, format("{}\n", line))) return;
  // A reader that has seen enough, such as `head`, is no error.
  if (errno == EPIPE) _exit(128 + SIGPIPE);
  warn(fail_errno("cannot write to standard output").error().message);
  _exit(2);
}

void warn(std::string_view message) {
  Progress::make_way();
  write_all(STDERR_FILENO, format("toolgate: {}\n", visible_lines(message)));
}

void print_untrusted(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  print(isatty(STDOUT_FILENO) == 1 ? visible_lines(text) : std::string(text));
}

std::string coloured(std::string_view text, Colour colour) {
  static const bool wanted = isatty(STDOUT_FILENO) == 1 &&
                             environment_variable("NO_COLOR").empty() &&
                             environment_variable("TERM") != "dumb";
  if (!wanted || colour == Colour::none) return std::string(text);
  return format("\x1b[{}m{}\x1b[0m", 30 + std::to_underlying(colour), text);
}

Colour colour_of(std::string_view word) {
  using Entry = std::pair<std::string_view, Colour>;
  static constexpr Entry words[] = {
      {"allow", Colour::green},    {"enforced", Colour::green},  {"passed", Colour::green},
      {"approved", Colour::green}, {"granted", Colour::green},   {"declined", Colour::red},
      {"ask", Colour::yellow},     {"partial", Colour::yellow},  {"degraded", Colour::yellow},
      {"deny", Colour::red},       {"unavailable", Colour::red}, {"failed", Colour::red}};
  const auto* found = std::ranges::find(words, word, &Entry::first);
  return found == std::end(words) ? Colour::none : found->second;
}

void print_table(const std::vector<std::vector<std::string>>& rows, std::string_view indent) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], visible(row[i]).size());
  }
  for (const auto& row : rows) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = visible(row[i]);
      line.append(coloured(cell, colour_of(cell))).append(widths[i] - cell.size() + 2, ' ');
    }
    print(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

void print_section(std::string_view title, const std::vector<std::string>& lines) {
  if (!lines.empty()) print(format("\n{}", title));
  for (const std::string& line : lines) print("  " + visible(line));
}

void print_diff(std::string_view before, std::string_view after) {
  const std::string diff = line_diff(before, after);
  for (const std::string_view line : split(diff, '\n')) {
    if (line.empty()) continue;
    const Colour changed = line.starts_with('+') ? Colour::green : Colour::red;
    print(coloured(line, line.starts_with(' ') ? Colour::none : changed));
  }
}

}  // namespace toolgate::cli

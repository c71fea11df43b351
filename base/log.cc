#define FMT_HEADER_ONLY
#define SPDLOG_FMT_EXTERNAL
#include "base/log.h"

#include <poll.h>
#include <unistd.h>

#include <memory>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "base/text.h"

namespace toolgate::inline base {

void log_line(std::string_view message) {
  static spdlog::logger logger = [] {
    spdlog::logger made("toolgate", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%n: %v");
    made.set_error_handler([](const std::string&) {});
    return made;
  }();
  // A pipe that polls as writable has room for at least 4096 bytes.
  pollfd output{.fd = STDERR_FILENO, .events = POLLOUT};
  if (poll(&output, 1, 0) != 1) return;
  logger.log(spdlog::level::info, cut(visible_lines(cut(message, 4000)), 4040));
}

void log_failure(std::string_view consequence, const Result<>& outcome) {
  if (!outcome) log_line(format("{}: {}", consequence, outcome.error().message));
}

}  // namespace toolgate::inline base

#include "state/audit/shared_trail.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <utility>

namespace toolgate::state {
namespace {

// Nothing if it is torn.
std::optional<std::string> last_whole_line(int file, std::size_t size) {
  for (std::size_t wanted = 4096;; wanted *= 4) {
    std::string end(std::min(wanted, size), '\0');
    const auto got = pread(file, end.data(), end.size(), static_cast<off_t>(size - end.size()));
    if (std::cmp_not_equal(got, end.size()) || !end.ends_with('\n')) return std::nullopt;
    end.pop_back();
    const std::size_t line_feed = end.rfind('\n');
    if (line_feed != std::string::npos || wanted >= size) return end.substr(line_feed + 1);
  }
}

}  // namespace

Result<LockedTrail> lock_shared_trail(const std::string& stem, std::size_t max_bytes) {
  for (int number = 1;;) {
    const std::string path = format("{}-{}.jsonl", stem, number);
    Fd file(open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600));
    struct stat status{};
    if (!file || flock(file.get(), LOCK_EX) != 0 || fstat(file.get(), &status) != 0)
      return fail_errno(format("cannot open {}", path));
    if (status.st_nlink == 0) continue;  // The size cap took it meanwhile.
    const auto size = static_cast<std::size_t>(status.st_size);
    if (size == 0) return LockedTrail{std::move(file), path, ""};
    auto line = size < max_bytes ? last_whole_line(file.get(), size) : std::nullopt;
    if (line) return LockedTrail{std::move(file), path, std::move(*line)};
    ++number;
  }
}

}  // namespace toolgate::state

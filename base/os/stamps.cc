#include "base/os/stamps.h"

#include <sys/stat.h>

#include <chrono>

namespace toolgate::inline base {
namespace {

using namespace std::chrono_literals;

// No program can set this time back, unlike that of the last modification.
std::chrono::nanoseconds change_time(const struct stat& status) {
  return std::chrono::seconds(status.st_ctim.tv_sec) +
         std::chrono::nanoseconds(status.st_ctim.tv_nsec);
}

std::string stamp_of(const struct stat& status) {
  return std::to_string(status.st_ino) + '.' + std::to_string(change_time(status).count());
}

}  // namespace

std::string file_stamp(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 ? stamp_of(status) : "missing";
}

std::string settled_folder_stamp(const std::string& folder) {
  struct stat status{};
  if (lstat(folder.c_str(), &status) != 0) return "";
  const std::chrono::milliseconds tick = status.st_ctim.tv_nsec == 0 ? 2100ms : 20ms;
  const auto age = std::chrono::system_clock::now().time_since_epoch() - change_time(status);
  return age > tick ? stamp_of(status) : "";
}

bool changed_after(const std::string& path, const std::string& marker_path) {
  struct stat status{};
  struct stat marker{};
  return lstat(path.c_str(), &status) == 0 &&
         (lstat(marker_path.c_str(), &marker) != 0 || change_time(status) > change_time(marker));
}

}  // namespace toolgate::inline base

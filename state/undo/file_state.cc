#include "state/undo/file_state.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>

#include "base/digest.h"
#include "base/format.h"
#include "sandbox/supervisor/places.h"

namespace toolgate::state {
namespace {

Nanoseconds in_nanoseconds(const timespec& time) {
  return (time.tv_sec * 1'000'000'000) + time.tv_nsec;
}

// Any `git status` rewrites the index to note times, and that is no change. Empty for an index with
// another layout than versions 2 and 3 have with SHA-1.
std::string digest_of_staged(std::string_view index) {
  constexpr std::size_t header = 12;
  constexpr std::size_t name_start = 62;
  const auto byte = [&](std::size_t at) {
    return std::size_t{static_cast<unsigned char>(index[at])};
  };
  if (index.size() < header || !index.starts_with("DIRC") || byte(7) > 3) return "";
  std::size_t count = (byte(8) << 24U) | (byte(9) << 16U) | (byte(10) << 8U) | byte(11);
  std::string staged;
  for (index.remove_prefix(header); count > 0; --count) {
    if (index.size() < name_start + 2) return "";
    const std::size_t start = name_start + ((byte(60) & 0x40U) != 0 ? 2 : 0);
    const std::size_t end = index.find('\0', start);
    const std::size_t stated = ((byte(60) & 0xFU) << 8U) | byte(61);
    if (end == std::string_view::npos || std::min<std::size_t>(end - start, 0xFFF) != stated)
      return "";
    staged.append(index.substr(24, 4)).append(index.substr(40, end + 1 - 40));
    index.remove_prefix(std::min(index.size(), (end + 8) / 8 * 8));
  }
  return sha256({staged});
}

}  // namespace

Nanoseconds nanoseconds_now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string FileState::stamp() const {
  if (is(Kind::file) && text.empty()) return format("f {} {} {} {}", mode, size, inode, written);
  return format("{} {} {}", static_cast<char>(kind), mode, text);
}

std::string FoundFile::way() const {
  return handle.way();
}

Fd FoundFile::open_to_read() const {
  const std::string path = way();
  Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (file || errno != EACCES || chmod(path.c_str(), state.mode | S_IRUSR) != 0) return file;
  file = Fd(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  chmod(path.c_str(), state.mode);
  return file;
}

FoundFile find_file(const std::string& path) {
  using enum FileState::Kind;
  FoundFile found{.handle = sandbox::open_plainly(AT_FDCWD, path, O_PATH | O_NOFOLLOW)};
  struct stat status{};
  if (!found.handle || fstat(found.handle.get(), &status) != 0) {
    if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) found.state.kind = hidden;
    return found;
  }
  const mode_t mode = status.st_mode;
  const FileState::Kind kind = S_ISREG(mode)    ? file
                               : S_ISDIR(mode)  ? folder
                               : S_ISLNK(mode)  ? symlink
                               : S_ISFIFO(mode) ? fifo
                                                : absent;
  if (kind == absent) return found;
  found.state = {kind,
                 mode & ALLPERMS,
                 static_cast<std::uint64_t>(status.st_size),
                 status.st_ino,
                 status.st_nlink,
                 in_nanoseconds(status.st_mtim),
                 in_nanoseconds(status.st_ctim)};
  std::string& text = found.state.text;
  if (kind == symlink) {
    text.resize(PATH_MAX);
    text.resize(static_cast<std::size_t>(
        std::max<ssize_t>(0, readlinkat(found.handle.get(), "", text.data(), text.size()))));
  } else if (kind == file && path.ends_with("/index") && path.contains("/.git/")) {
    text = digest_of_staged(read_to_end(found.open_to_read().get(), std::size_t{1} << 28U));
  }
  return found;
}

std::string content_digest(const std::string& path) {
  constexpr std::size_t largest = std::size_t{1} << 20U;
  const FoundFile found = find_file(path);
  if (!found.state.is(FileState::Kind::file) || found.state.size > largest) return "";
  return sha256({read_to_end(found.open_to_read().get(), largest)});
}

bool copy_content(int from, int to) {
  if (ioctl(to, FICLONE, from) == 0) return true;
  for (off_t at = 0; true;) {
    const ssize_t copied = sendfile(to, from, &at, std::size_t{1} << 30U);
    if (copied <= 0) return copied == 0;
  }
}

bool have_same_content(int first, int second) {
  std::string one(std::size_t{64} << 10U, '\0');
  std::string other = one;
  for (off_t at = 0; true;) {
    const ssize_t size = pread(first, one.data(), one.size(), at);
    if (size < 0 || pread(second, other.data(), other.size(), at) != size ||
        std::memcmp(one.data(), other.data(), static_cast<std::size_t>(size)) != 0)
      return false;
    if (size == 0) return true;
    at += size;
  }
}

// The kernel grants a lease to read only then. One that is broken sends a signal, and SIGURG does
// nothing.
bool may_have_writer(int file) {
  if (fcntl(file, F_SETSIG, SIGURG) != 0 || fcntl(file, F_SETLEASE, F_RDLCK) != 0) return true;
  fcntl(file, F_SETLEASE, F_UNLCK);
  return false;
}

}  // namespace toolgate::state

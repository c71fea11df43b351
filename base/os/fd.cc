#include "base/os/fd.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace toolgate::inline base {

Fd::~Fd() {
  if (number_ < 0) return;
  const int pending_error = errno;
  close(number_);
  errno = pending_error;
}

Fd Fd::duplicate(int number) {
  return Fd(fcntl(number, F_DUPFD_CLOEXEC, 3));
}

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno("cannot make a pipe");
  return Pipe{.read = Fd(ends[0]), .write = Fd(ends[1])};
}

Result<StandardPipes> make_standard_pipes() {
  StandardPipes pipes;
  for (Pipe* pipe : {&pipes.input, &pipes.output, &pipes.errors}) {
    auto made = make_pipe();
    TOOLGATE_CHECK(made);
    *pipe = std::move(*made);
  }
  return pipes;
}

std::string read_to_end(int fd, std::size_t limit) {
  std::string text;
  std::array<char, 16384> buffer{};
  for (ssize_t count = 0;
       text.size() <= limit && (count = read(fd, buffer.data(), buffer.size())) != 0;) {
    if (count < 0 && errno != EINTR) break;
    if (count > 0) text.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return text;
}

Result<Fd> input_with(std::string_view text) {
  Fd file(memfd_create("input", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), text) || lseek(file.get(), 0, SEEK_SET) != 0)
    return fail_errno("cannot hand over its input");
  return file;
}

std::string Fd::way() const {
  return "/proc/self/fd/" + std::to_string(number_);
}

Fd open_resolving(int folder, const std::string& path, std::uint64_t flags, std::uint64_t resolve,
                  std::uint64_t mode) {
  const open_how how{.flags = flags | O_CLOEXEC, .mode = mode, .resolve = resolve};
  return Fd(static_cast<int>(syscall(SYS_openat2, folder, path.c_str(), &how, sizeof how)));
}

bool are_same_file(int a, int b) {
  struct stat first{};
  struct stat second{};
  return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

}  // namespace toolgate::inline base

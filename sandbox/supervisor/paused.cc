#include "sandbox/supervisor/paused.h"

#include <linux/limits.h>
#include <linux/openat2.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <span>

#include "base/os/disk.h"
#include "base/text.h"

namespace toolgate::sandbox {
namespace {

constexpr std::size_t longest_line = 2000;  // Of the command that a prompt shows.

// The kernel's own limits on a program's words.
constexpr std::size_t longest_word = std::size_t{128} << 10U;
constexpr std::size_t most_word_bytes = std::size_t{6} << 20U;

// It reads a piece at a time, since the page after a text's end may not exist.
class Memory {
 public:
  explicit Memory(pid_t thread) : thread_(thread) {}

  Tried<std::string> bytes(std::uint64_t address, std::size_t size) {
    std::string found;
    while (found.size() < size) {
      const std::string_view piece = piece_at(address + found.size());
      if (piece.empty()) return std::unexpected(error_);
      found += piece.substr(0, size - found.size());
    }
    return found;
  }

  Tried<std::string> text(std::uint64_t address, std::size_t limit) {
    for (std::string found; found.size() < limit;) {
      const std::string_view piece = piece_at(address + found.size());
      if (piece.empty()) return std::unexpected(error_);
      found += piece.substr(0, piece.find('\0'));
      if (piece.contains('\0') && found.size() < limit) return found;
    }
    return std::unexpected(ENAMETOOLONG);
  }

  Tried<std::vector<std::string>> words(std::uint64_t address) {
    std::vector<std::string> found;
    Memory texts(thread_);
    for (std::size_t total = 0; address != 0; address += sizeof address) {
      const auto pointer = bytes(address, sizeof address);
      if (!pointer) return std::unexpected(pointer.error());
      std::uint64_t start = 0;
      std::memcpy(&start, pointer->data(), sizeof start);
      if (start == 0) break;
      auto word = texts.text(start, longest_word);
      if (!word) return std::unexpected(word.error() == ENAMETOOLONG ? E2BIG : word.error());
      total += word->size() + sizeof address;
      if (total > most_word_bytes) return std::unexpected(E2BIG);
      found.push_back(std::move(*word));
    }
    return found;
  }

 private:
  std::string_view piece_at(std::uint64_t address) {
    const std::uint64_t start = address - (address % piece_.size());
    if (start != start_) {
      const iovec local{piece_.data(), piece_.size()};
      const iovec remote{std::bit_cast<void*>(start), piece_.size()};
      if (process_vm_readv(thread_, &local, 1, &remote, 1, 0) != std::ssize(piece_)) {
        error_ = errno == EPERM ? EACCES : EFAULT;
        return {};
      }
      start_ = start;
    }
    return std::string_view(piece_.data(), piece_.size()).substr(address - start);
  }

  pid_t thread_;
  std::array<char, 1024> piece_;
  std::uint64_t start_ = 1;
  int error_ = 0;
};

// Each of these gives an error number, or 0.
template <typename T>
int keep(Tried<T> tried, T& into) {
  if (!tried) return tried.error();
  into = std::move(*tried);
  return 0;
}

int read_open_how(Memory& memory, std::uint64_t address, Act& act) {
  constexpr std::size_t largest = 4096;
  open_how how{};
  if (act.value < sizeof how) return EINVAL;
  if (act.value > largest) return E2BIG;
  const auto bytes = memory.bytes(address, act.value);
  if (!bytes) return bytes.error();
  if (bytes->find_first_not_of('\0', sizeof how) != std::string::npos) return E2BIG;
  std::memcpy(&how, bytes->data(), sizeof how);
  // With no path, the kernel gets as far as checking the rest.
  if (syscall(SYS_openat2, -1, "", &how, sizeof how) < 0 && errno != ENOENT) return errno;
  act.flags = static_cast<unsigned>(how.flags);
  act.value = how.mode;
  act.resolve = how.resolve;
  return 0;
}

int read_pointed_to(Memory& memory, char letter, std::uint64_t address, Act& act) {
  switch (letter) {
    case 'p':
    case 'P': {
      std::string& path = (letter == 'p' ? act.at : act.to).path;
      // An empty new name fails only once the old one has been found.
      const bool may_be_empty =
          letter == 'P' || ((act.flags & AT_EMPTY_PATH) != 0 && act.deed != Deed::open);
      const int error = keep(memory.text(address, PATH_MAX), path);
      return error == 0 && path.empty() && !may_be_empty ? ENOENT : error;
    }
    case 't':
      return keep(memory.text(address, PATH_MAX), act.text);
    case 'b':
      if (act.deed != Deed::set_attribute)
        act.value =
            std::min<std::uint64_t>(static_cast<unsigned>(act.value), sizeof(sockaddr_storage));
      return act.value > XATTR_SIZE_MAX ? E2BIG : keep(memory.bytes(address, act.value), act.bytes);
    case 'h':
      return read_open_how(memory, address, act);
    case 'w':
      return keep(memory.words(address), act.words);
    default:
      return 0;
  }
}

// The kernel looks at these before any path.
bool has_valid_numbers(const Act& act) {
  const auto has_only = [&](unsigned known) { return (act.flags & ~known) == 0; };
  switch (act.deed) {
    case Deed::open:
      // With no path, it gets no further.
      return (act.flags & O_DIRECTORY) == 0 || syscall(SYS_openat, -1, "", act.flags, 0) >= 0 ||
             errno != EINVAL;
    case Deed::remove:
      return has_only(AT_REMOVEDIR);
    case Deed::link:
      return has_only(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH);
    case Deed::rename:
      return act.flags <= RENAME_EXCHANGE;
    case Deed::truncate:
      return static_cast<off_t>(act.value) >= 0;
    case Deed::change_mode:
      return has_only(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
    case Deed::set_attribute:
      return has_only(AT_SYMLINK_NOFOLLOW | XATTR_CREATE | XATTR_REPLACE);
    default:
      return true;
  }
}

// Of a line with several values, the last.
std::string_view field_in(std::string_view status, std::string_view field) {
  const std::size_t start = status.find(format("\n{}:", field));
  if (start == std::string_view::npos) return "";
  const std::string_view line = status.substr(start, status.find('\n', start + 1) - start);
  return line.substr(line.rfind('\t') + 1);
}

template <typename Number>
Number number_in(std::string_view digits, int base) {
  Number number = 0;
  std::from_chars(digits.begin(), digits.end(), number, base);
  return number;
}

}  // namespace

void Paused::take_up(const seccomp_notif& notice) {
  if (notice.pid != notice_.pid) {
    folder_ = Fd();
    umask_.reset();
  }
  notice_ = notice;
}

Tried<Act> Paused::act() const {
  const SystemCall& call = *find_system_call(notice_.data.nr);
  const std::string_view letters = call.arguments;
  const std::span given(notice_.data.args);
  Act act{.deed = call.deed, .flags = call.flags};
  for (std::size_t at = 0; at < letters.size(); ++at) {
    const char letter = letters[at];
    if (letter == 'd' || letter == 'o') act.at.descriptor = static_cast<int>(given[at]);
    if (letter == 'D') act.to.descriptor = static_cast<int>(given[at]);
    if (letter == 'f') act.flags |= static_cast<unsigned>(given[at]);
    if (letter == 'v') act.value = given[at];
  }
  if (!has_valid_numbers(act)) return std::unexpected(EINVAL);
  if (letters.starts_with('o')) {
    // The mode of the link says how the file is open. One that is only a path does not do here.
    struct stat link{};
    if (lstat(format("/proc/{}/fd/{}", thread(), act.at.descriptor).c_str(), &link) == 0
            ? (link.st_mode & S_IRWXU) == 0
            : errno == ENOENT)
      return std::unexpected(EBADF);
  }
  Memory memory(thread());
  // openat2 checks its structure before its path.
  for (std::size_t left = letters.size(); left > 0; --left) {
    const std::size_t at = letters.contains('h') ? left - 1 : letters.size() - left;
    if (const int error = read_pointed_to(memory, letters[at], given[at], act); error != 0)
      return std::unexpected(error);
  }
  return act;
}

// The folder that is kept may be that of an earlier thread with the same id.
Fd Paused::open_entry(const char* entry, int flags) {
  if (Fd found(folder_ ? openat(folder_.get(), entry, flags | O_CLOEXEC) : -1); found) return found;
  folder_ = Fd(open(format("/proc/{}", thread()).c_str(), O_PATH | O_CLOEXEC));
  return Fd(openat(folder_.get(), entry, flags | O_CLOEXEC));
}

Tried<Fd> Paused::open_descriptor(int descriptor) {
  Fd found =
      open_entry(descriptor == AT_FDCWD ? "cwd" : format("fd/{}", descriptor).c_str(), O_PATH);
  // A program that is not dumpable has its folder of descriptors closed.
  if (!found && errno == EACCES) found = borrow(descriptor);
  if (!found) return std::unexpected(errno == ENOENT || errno == EBADF ? EBADF : EACCES);
  return found;
}

Fd Paused::borrow(int descriptor) {
  const Fd process(static_cast<int>(
      syscall(SYS_pidfd_open, number_in<pid_t>(field_in(status(), "Tgid"), 10), 0)));
  return Fd(static_cast<int>(syscall(SYS_pidfd_getfd, process.get(), descriptor, 0)));
}

std::string Paused::status() {
  return read_to_end(open_entry("status", O_RDONLY).get());
}

// Another thread's change may still be on its way when this one reads it.
mode_t Paused::umask() {
  if (umask_) return *umask_;
  const std::string text = status();
  const std::string_view digits = field_in(text, "Umask");
  const mode_t mask = digits.empty() ? 077 : number_in<mode_t>(digits, 8);
  if (field_in(text, "Threads") == "1") umask_ = mask;
  return mask;
}

std::string Paused::inner_id(std::string_view field) {
  return std::string(field_in(status(), field));
}

bool Paused::is_only_thread() {
  return field_in(status(), "Threads") == "1";
}

std::uint64_t Paused::waiting_signals() {
  const std::string text = status();
  const auto mask = [&](std::string_view field) {
    return number_in<std::uint64_t>(field_in(text, field), 16);
  };
  return (mask("SigPnd") | mask("ShdPnd")) & ~mask("SigBlk");
}

std::string Paused::name() {
  return replace_all(read_to_end(open_entry("comm", O_RDONLY).get()), "\n", "");
}

std::vector<std::string> Paused::words() {
  std::string text = read_to_end(open_entry("cmdline", O_RDONLY).get(), longest_line);
  text.erase(text.find_last_not_of('\0') + 1);
  const std::vector<std::string_view> words = split(text, '\0');
  return {words.begin(), words.end()};
}

std::string Paused::command_line() {
  return cut(shell_words(words()), longest_line);
}

std::string Paused::link(const char* entry) const {
  return disk().link_target(format("/proc/{}/{}", thread(), entry)).value_or("");
}

}  // namespace toolgate::sandbox

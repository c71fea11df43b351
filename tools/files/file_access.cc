#include "tools/files/file_access.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::tools {
namespace {

constexpr std::pair<int, std::string_view> errno_advice[] = {
    {ENOENT, "it does not exist. Check the path, or find the file with glob or list"},
    {ELOOP, "a part of the path became a symlink after the call was judged. Call again"},
    {ENOTDIR, "a part of the path is a file and not a folder. Check the path with list"},
    {EACCES, "its permissions or the sandbox forbid that. Ask the user if you need it"},
    {EROFS, "the sandbox or the file system holds it read-only. Ask the user if you need it"},
    {EBUSY, "it is a mount point, which cannot be replaced or removed. Ask the user to do it"},
};

FileKind kind_of_entry(int folder, const dirent64& entry) {
  unsigned type = entry.d_type;
  if (struct stat status{};
      type == DT_UNKNOWN && fstatat(folder, entry.d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
    type = IFTODT(status.st_mode);
  }
  if (type == DT_REG) return FileKind::file;
  if (type == DT_DIR) return FileKind::folder;
  return type == DT_LNK ? FileKind::symlink : FileKind::unknown;
}

}  // namespace

Fd open_exactly(int folder, const std::string& path, int flags, std::uint64_t resolve) {
  if ((flags & O_PATH) == 0) flags |= O_NONBLOCK | O_NOCTTY;
  return open_resolving(folder, path, static_cast<unsigned>(flags), resolve | RESOLVE_NO_SYMLINKS);
}

Result<OpenedFile> open_file_or_folder(const FileCall& call) {
  OpenedFile opened;
  // Looks first, since merely opening a device or a FIFO has effects.
  for (const int flags : {O_PATH, O_RDONLY}) {
    opened.fd = open_exactly(AT_FDCWD, call.path, flags);
    if (!opened.fd || fstat(opened.fd.get(), &opened.status) != 0) {
      return file_failure(call, "open");
    }
    if (!opened.is_folder()) TOOLGATE_CHECK(check_regular(call, opened.status.st_mode));
  }
  return opened;
}

Result<OpenedFile> open_as_file(const FileCall& call) {
  auto opened = open_file_or_folder(call);
  if (opened) TOOLGATE_CHECK(check_regular(call, opened->status.st_mode));
  return opened;
}

Result<OpenedFile> open_as_folder(const FileCall& call) {
  auto opened = open_file_or_folder(call);
  if (!opened || opened->is_folder()) return opened;
  return fail("{} is a file, not a folder. Use read to see it.", shown_path(call, call.path));
}

Result<> check_regular(const FileCall& call, mode_t mode) {
  if (S_ISREG(mode)) return {};
  if (S_ISLNK(mode)) {
    errno = ELOOP;
    return file_failure(call, "open");
  }
  const std::string path = shown_path(call, call.path);
  if (S_ISDIR(mode))
    return fail("{} is a folder, not a file. Use list to see what it holds.", path);
  const std::string_view kind = S_ISFIFO(mode) ? "FIFO" : S_ISSOCK(mode) ? "socket" : "device";
  return fail("{} is a {}. This tool works only on regular files and folders.", path, kind);
}

std::optional<std::string_view> read_at(int fd, std::size_t offset, std::span<char> buffer) {
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const ssize_t count =
        pread(fd, &buffer[filled], buffer.size() - filled, static_cast<off_t>(offset + filled));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return std::nullopt;
    if (count > 0) filled += static_cast<std::size_t>(count);
  }
  return std::string_view(buffer.data(), filled);
}

std::optional<std::string> read_start(const OpenedFile& file, std::size_t limit) {
  // The size is only a hint: the file may grow, and those in /proc report none.
  std::string text;
  for (std::size_t room = file.size() + 1;; room *= 2) {
    const std::size_t known = text.size();
    text.resize(std::min(room, limit));
    const auto more = read_at(file.fd.get(), known, std::span(text).subspan(known));
    if (!more) return std::nullopt;
    text.resize(known + more->size());
    if (text.size() < room) return text;
  }
}

std::optional<std::vector<FolderEntry>> sorted_entries(int folder) {
  std::vector<FolderEntry> entries;
  alignas(dirent64) std::array<char, 32768> buffer;
  for (ssize_t size = 0; (size = getdents64(folder, buffer.data(), buffer.size())) != 0;) {
    if (size < 0) return std::nullopt;
    for (std::size_t at = 0; std::cmp_less(at, size);) {
      const auto& entry = *reinterpret_cast<const dirent64*>(&buffer[at]);
      at += entry.d_reclen;
      const std::string_view name = entry.d_name;
      if (name == "." || name == "..") continue;
      entries.push_back({std::string(name), kind_of_entry(folder, entry)});
    }
  }
  std::ranges::sort(entries, {}, &FolderEntry::name);
  return entries;
}

std::string shown_path(const FileCall& call, std::string_view path) {
  return visible(relative_path(path, call.project));
}

std::unexpected<Error> file_failure(const FileCall& call, std::string_view verb) {
  const int error = errno;
  std::string_view cause = std::strerror(error);
  for (const auto& [number, advice] : errno_advice) {
    if (number == error) cause = advice;
  }
  return fail("Cannot {} {}: {}.", verb, shown_path(call, call.path), cause);
}

}  // namespace toolgate::tools

// Opens files for the tools without following a symlink or blocking, and words what went wrong.
#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/fd.h"
#include "base/result.h"
#include "tools/files/file_tools.h"

namespace toolgate::tools {

// Fails with ELOOP if any name of `path` is a symlink. `resolve` takes further RESOLVE_ flags.
Fd open_exactly(int folder, const std::string& path, int flags, std::uint64_t resolve = 0);

struct OpenedFile {
  Fd fd;
  struct stat status{};

  bool is_folder() const { return S_ISDIR(status.st_mode); }
  std::size_t size() const { return static_cast<std::size_t>(status.st_size); }
};

// Each opens the call's path for reading. No FIFO, device or socket passes.
Result<OpenedFile> open_file_or_folder(const FileCall& call);
Result<OpenedFile> open_as_file(const FileCall& call);
Result<OpenedFile> open_as_folder(const FileCall& call);

// Passes only the mode of a regular file.
Result<> check_regular(const FileCall& call, mode_t mode);

// Fills `buffer` unless the file ends first. Empty on failure, and errno says why.
std::optional<std::string_view> read_at(int fd, std::size_t offset, std::span<char> buffer);

// At most `limit` bytes from the start of the file.
std::optional<std::string> read_start(const OpenedFile& file, std::size_t limit);

// Sorted by name. A FIFO, device or socket has the kind `unknown`.
std::optional<std::vector<FolderEntry>> sorted_entries(int folder);

// On one line, and from the project if it lies there.
std::string shown_path(const FileCall& call, std::string_view path);

// Words the current errno.
std::unexpected<Error> file_failure(const FileCall& call, std::string_view verb);

}  // namespace toolgate::tools

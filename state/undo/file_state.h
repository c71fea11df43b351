// What is at a path, short of its content, and the means to copy that content.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "base/os/fd.h"

namespace toolgate::state {

// Since 1970.
using Nanoseconds = std::int64_t;
Nanoseconds nanoseconds_now();

struct FileState {
  // A socket or a device counts as absent, since none can be brought back.
  enum class Kind : char {
    absent = '-',
    file = 'f',
    folder = 'd',
    symlink = 'l',
    fifo = 'p',
    hidden = '?'
  };

  Kind kind = Kind::absent;
  mode_t mode = 0;
  std::uint64_t size = 0;
  std::uint64_t inode = 0;
  std::uint64_t names = 0;  // How many hard links.
  Nanoseconds written = 0;
  Nanoseconds changed = 0;
  std::string text;  // Where a symlink leads; for git's index, a digest of what is staged.

  bool is(Kind other) const { return kind == other; }
  // Equal for two looks between which nobody changed it.
  std::string stamp() const;
};

struct FoundFile {
  FileState state;
  Fd handle;  // It opens nothing.

  // The path by which this process reaches it.
  std::string way() const;
  // Also if its owner has closed it to reading.
  Fd open_to_read() const;
};

// It follows no symlink, since a sandbox may have put one anywhere.
FoundFile find_file(const std::string& path);

// Empty for what is no file, or a large one.
std::string content_digest(const std::string& path);

// By reflink, where the filesystem has that. On failure errno says why.
bool copy_content(int from, int to);
bool have_same_content(int first, int second);
// True unless it is sure that no process has the file open or mapped for writing.
bool may_have_writer(int file);

}  // namespace toolgate::state

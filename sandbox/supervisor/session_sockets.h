// The sockets that one session's commands listen on.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "sandbox/supervisor/file_key.h"

namespace toolgate::sandbox {

class SessionSockets {
 public:
  // Unix sockets, of which Landlock lets each command reach only its own.
  void add(const struct statx& file, const void* maker);
  bool is_of_another(const struct statx& file, const void* asker) const;
  bool has_files() const;

  // TCP sockets on the host's loopback, by their inodes.
  void add_listener(std::uint64_t inode);
  bool has_listener(std::uint64_t inode) const;

 private:
  mutable std::mutex mutex_;
  std::map<FileKey, const void*> makers_;
  std::set<std::uint64_t> listeners_;
};

}  // namespace toolgate::sandbox

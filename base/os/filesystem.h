// The only way in which the rules look at files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace toolgate::inline base {

enum class FileKind : std::uint8_t { missing, file, folder, symlink, unknown };

struct FolderEntry {
  std::string name;
  FileKind kind = FileKind::unknown;
};

// Paths are absolute. A symlink at the end of a path is not followed.
class Filesystem {
 public:
  virtual ~Filesystem() = default;

  // `unknown` if the kernel would not say.
  virtual FileKind kind_of(const std::string& path) const = 0;
  // A device, a socket or a FIFO, each of which has the kind `file`.
  virtual bool is_special(const std::string& /*path*/) const { return false; }
  virtual std::optional<std::string> link_target(const std::string& path) const = 0;
  virtual std::optional<std::vector<FolderEntry>> list(const std::string& folder) const = 0;
};

}  // namespace toolgate::inline base

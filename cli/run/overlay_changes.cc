#include "cli/run/overlay_changes.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iterator>

#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::cli {
namespace {

using Kind = StagedChange::Kind;

// Deleted and made anew, so nothing below shows through.
bool is_opaque(const std::string& folder) {
  char value = 0;
  return lgetxattr(folder.c_str(), "user.overlay.opaque", &value, 1) == 1 && value == 'y';
}

bool is_same(const std::string& upper, const struct stat& status, const std::string& lower) {
  struct stat below{};
  if (lstat(lower.c_str(), &below) != 0 || below.st_mode != status.st_mode ||
      below.st_size != status.st_size)
    return false;
  if (S_ISLNK(status.st_mode)) return disk().link_target(upper) == disk().link_target(lower);
  std::ifstream a(upper, std::ios::binary);
  std::ifstream b(lower, std::ios::binary);
  using Bytes = std::istreambuf_iterator<char>;
  return a && b && std::equal(Bytes(a), Bytes(), Bytes(b), Bytes());
}

Result<std::vector<FolderEntry>> sorted_entries(const std::string& folder) {
  auto entries = disk().list(folder);
  if (!entries) return fail("cannot list {}", visible(folder));
  std::ranges::sort(*entries, {}, &FolderEntry::name);
  return std::move(*entries);
}

class Reader {
 public:
  explicit Reader(const sandbox::Overlay& overlay) : overlay_(overlay) {}

  // `below` is what the project has at the path. It is missing if a folder on the way is, or is a
  // symlink.
  Result<> compare_folder(const std::string& path, FileKind below, bool hides_lower) {
    const std::string upper = join_path(overlay_.upper, path);
    auto entries = sorted_entries(upper);
    TOOLGATE_CHECK(entries);
    hides_lower = hides_lower || is_opaque(upper);
    if (hides_lower && below == FileKind::folder) {
      auto hidden = sorted_entries(join_path(overlay_.folder, path));
      TOOLGATE_CHECK(hidden);
      for (const auto& [name, kind] : *hidden) {
        if (!std::ranges::binary_search(*entries, name, {}, &FolderEntry::name))
          TOOLGATE_CHECK(remove(child(path, name), kind));
      }
    }
    for (const FolderEntry& entry : *entries) {
      const std::string own = child(path, entry.name);
      const FileKind lower = below == FileKind::folder
                                 ? disk().kind_of(join_path(overlay_.folder, own))
                                 : FileKind::missing;
      TOOLGATE_CHECK(compare(own, lower, hides_lower));
    }
    return {};
  }

  const std::vector<std::string>& unchanged() const { return unchanged_; }
  std::vector<StagedChange> take() { return std::move(changes_); }

 private:
  static std::string child(const std::string& path, const std::string& name) {
    return path.empty() ? name : join_path(path, name);
  }

  Result<> compare(const std::string& path, FileKind below, bool hides_lower) {
    const std::string upper = join_path(overlay_.upper, path);
    struct stat status{};
    if (lstat(upper.c_str(), &status) != 0)
      return fail_errno(format("cannot read {}", visible(upper)));
    const bool is_folder = S_ISDIR(status.st_mode);
    // A deletion is marked by a device. Sockets and FIFOs are not carried over.
    if (!is_folder && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
      return remove(path, below);
    if (is_folder != (below == FileKind::folder))
      TOOLGATE_CHECK(remove(path, std::exchange(below, FileKind::missing)));
    if (below == FileKind::missing) {
      changes_.push_back({Kind::added, path, is_folder});
    } else if (!is_folder && !is_same(upper, status, join_path(overlay_.folder, path))) {
      changes_.push_back({Kind::modified, path});
    } else if (!is_folder && !hides_lower) {
      unchanged_.push_back(upper);
    }
    return is_folder ? compare_folder(path, below, hides_lower) : Result<>();
  }

  Result<> remove(const std::string& path, FileKind kind) {
    if (kind == FileKind::missing) return {};
    if (kind == FileKind::folder) {
      auto entries = sorted_entries(join_path(overlay_.folder, path));
      TOOLGATE_CHECK(entries);
      for (const FolderEntry& entry : *entries)
        TOOLGATE_CHECK(remove(child(path, entry.name), entry.kind));
    }
    changes_.push_back({Kind::deleted, path, kind == FileKind::folder});
    return {};
  }

  const sandbox::Overlay& overlay_;
  std::vector<StagedChange> changes_;
  std::vector<std::string> unchanged_;
};

}  // namespace

Result<std::vector<StagedChange>> overlay_changes(const sandbox::Overlay& overlay) {
  Reader reader(overlay);
  if (is_folder(overlay.upper)) TOOLGATE_CHECK(reader.compare_folder("", FileKind::folder, false));
  return reader.take();
}

Result<> drop_unchanged_copies(const sandbox::Overlay& overlay) {
  Reader reader(overlay);
  if (is_folder(overlay.upper)) TOOLGATE_CHECK(reader.compare_folder("", FileKind::folder, false));
  for (const std::string& path : reader.unchanged()) unlink(path.c_str());
  return {};
}

bool is_copied_up(const std::string& path) {
  return lgetxattr(path.c_str(), "user.overlay.origin", nullptr, 0) >= 0;
}

}  // namespace toolgate::cli

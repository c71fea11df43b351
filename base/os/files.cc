#include "base/os/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "base/os/fd.h"

namespace toolgate::inline base {
namespace {

// Gives the owner every right on each folder of a tree. It follows no symlink.
void unlock_folders(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (!fs::is_directory(fs::symlink_status(path, ignored))) return;
  fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, ignored);
  for (const fs::directory_entry& entry : fs::directory_iterator(path, ignored))
    unlock_folders(entry.path());
}

}  // namespace

Result<std::optional<std::string>> read_file(const std::string& path, std::size_t limit) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (!file && (errno == ENOENT || errno == ENOTDIR)) return std::nullopt;
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return fail_errno(format("cannot read {}", path));
  if (S_ISFIFO(status.st_mode)) return fail("cannot read {}: it is a pipe, not a file", path);

  std::string text;
  const auto expected_size = static_cast<std::size_t>(status.st_size);
  while (std::max(text.size(), expected_size) <= limit) {
    const std::size_t filled = text.size();
    text.resize(std::max(filled, expected_size) + 4096);
    const ssize_t count = read(file.get(), &text[filled], text.size() - filled);
    if (count < 0) return fail_errno(format("cannot read {}", path));
    text.resize(filled + static_cast<std::size_t>(count));
    if (count == 0) return text;
  }
  return fail("{} is larger than the limit of {} MiB", path, limit >> 20U);
}

std::string text_or_empty(const std::string& path, std::size_t limit) {
  return read_file(path, limit).value_or(std::nullopt).value_or("");
}

Result<> write_file(const std::string& path, std::string_view text) {
  std::string draft = path + ".XXXXXX";
  const Fd file(mkostemp(draft.data(), O_CLOEXEC));
  if (file && write_all(file.get(), text) && rename(draft.c_str(), path.c_str()) == 0) return {};
  auto error = fail_errno(format("cannot write {}", path));
  if (file) unlink(draft.c_str());
  return error;
}

Result<> remove_tree(const std::string& path) {
  unlock_folders(path);
  std::error_code error;
  std::filesystem::remove_all(path, error);
  if (error) return fail("cannot remove {}: {}", path, error.message());
  return {};
}

Result<> make_private_folders(const std::string& path) {
  if (is_folder(path)) return {};
  TOOLGATE_CHECK(make_private_folders(parent_path(path)));
  if (mkdir(path.c_str(), 0700) == 0 || (errno == EEXIST && is_folder(path))) return {};
  return fail_errno(format("cannot make the folder {}", path));
}

bool path_exists(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0;
}

bool is_folder(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

std::optional<std::string> real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  if (realpath(path.c_str(), resolved.data()) == nullptr) return std::nullopt;
  return resolved.data();
}

std::string parent_path(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return std::string(slash == 0 || slash == std::string_view::npos ? "/" : path.substr(0, slash));
}

std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string join_path(std::string_view folder, std::string_view path) {
  if (path.starts_with('/')) return std::string(path);
  std::string joined(folder);
  if (!path.empty() && !joined.ends_with('/')) joined += '/';
  return joined.append(path);
}

bool is_within(std::string_view path, std::string_view folder) {
  return !folder.empty() && path.starts_with(folder) &&
         (path.size() == folder.size() || folder == "/" || path[folder.size()] == '/');
}

std::string relative_path(std::string_view path, std::string_view folder) {
  if (!is_within(path, folder)) return std::string(path);
  if (path == folder) return ".";
  return std::string(path.substr(folder == "/" ? 1 : folder.size() + 1));
}

}  // namespace toolgate::inline base

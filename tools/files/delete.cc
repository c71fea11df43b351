// The tool `delete`, which follows no symlink and enters no other mount.
#include <fcntl.h>
#include <linux/openat2.h>
#include <unistd.h>

#include <cerrno>
#include <utility>
#include <vector>

#include "base/os/files.h"
#include "mcp/tool_result.h"
#include "rpc/reply.h"
#include "tools/files/bodies.h"
#include "tools/files/file_access.h"
#include "tools/files/file_text.h"

namespace toolgate::tools {
namespace {

struct FolderToEmpty {
  Fd fd;
  std::vector<FolderEntry> entries;  // The last is the one being removed.
};

// Removes the entries of the one folder in `open`. On failure `open` leads to what stayed, and
// errno says why.
bool remove_entries(std::vector<FolderToEmpty>& open, std::size_t& removed) {
  while (!open.front().entries.empty()) {
    const bool emptied = open.back().entries.empty();
    if (emptied) open.pop_back();
    const int folder = open.back().fd.get();
    const std::string& name = open.back().entries.back().name;
    const bool gone = unlinkat(folder, name.c_str(), emptied ? AT_REMOVEDIR : 0) == 0;
    if (gone || (errno == ENOENT && open.size() > 1)) {
      open.back().entries.pop_back();
      ++removed;
      continue;
    }
    if (errno != EISDIR) return false;
    Fd inner = open_exactly(folder, name, O_RDONLY | O_DIRECTORY, RESOLVE_NO_XDEV);
    auto entries = inner ? sorted_entries(inner.get()) : std::nullopt;
    if (!entries) {
      if (errno == EXDEV) errno = EBUSY;
      return false;
    }
    open.push_back({std::move(inner), std::move(*entries)});
  }
  return true;
}

}  // namespace

Result<std::string> delete_tool(const FileCall& call) {
  if (call.path == "/") return fail("Cannot delete the root folder.");
  Fd parent = open_exactly(AT_FDCWD, parent_path(call.path), O_PATH | O_DIRECTORY);
  if (!parent) return file_failure(call, "delete");
  std::vector<FolderToEmpty> open;
  open.push_back({std::move(parent), {{std::string(base_name(call.path))}}});
  std::size_t removed = 0;
  if (remove_entries(open, removed)) {
    const std::string path = shown_path(call, call.path);
    if (removed == 1) return mcp::tool_text(format("Deleted {}.", path));
    return mcp::tool_text(format("Deleted {} and {} in it.", path, count_of(removed - 1, "item")));
  }
  const int error = errno;
  FileCall stuck = call;
  stuck.path = parent_path(call.path);
  for (const FolderToEmpty& folder : open) {
    stuck.path = join_path(stuck.path, folder.entries.back().name);
  }
  errno = error;
  auto failure = file_failure(stuck, "delete");
  if (removed > 0)
    failure.error().message += format(" Already deleted: {}.", count_of(removed, "item"));
  return failure;
}

}  // namespace toolgate::tools

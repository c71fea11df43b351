// The tools `list` and `glob`, which show names.
#include <utility>

#include "base/os/files.h"
#include "base/text.h"
#include "mcp/tool_result.h"
#include "rpc/reply.h"
#include "tools/files/bodies.h"
#include "tools/files/file_access.h"
#include "tools/files/file_text.h"
#include "tools/files/tree_search.h"

namespace toolgate::tools {

Result<std::string> list_tool(const FileCall& call) {
  constexpr std::size_t max_names = 1000;
  const auto folder = open_as_folder(call);
  TOOLGATE_CHECK(folder);
  const auto entries = sorted_entries(folder->fd.get());
  if (!entries) return file_failure(call, "list");
  if (entries->empty()) return mcp::tool_text("[The folder is empty.]");

  std::string text;
  std::size_t shown = 0;
  std::size_t refused = 0;
  for (const auto& [name, kind] : *entries) {
    if (!call.may_read(join_path(call.path, name), kind)) {
      ++refused;
    } else if (shown < max_names && text.size() < max_search_bytes) {
      ++shown;
      text += visible(name);
      text += kind == FileKind::folder ? "/\n" : kind == FileKind::symlink ? "@\n" : "\n";
    }
  }
  if (const std::size_t more = entries->size() - shown - refused; more > 0) {
    text += format("[Cut after {} names; {} more. Use glob to pick some.]\n", shown, more);
  }
  if (refused > 0) text += format("[{} left out by the policy.]\n", count_of(refused, "name"));
  return mcp::tool_text(text);
}

Result<std::string> glob_tool(const FileCall& call) {
  const auto filter = FileFilter::parse(call.arguments["pattern"].text(), call.path, false);
  TOOLGATE_CHECK(filter);
  auto folder = open_as_folder(call);
  TOOLGATE_CHECK(folder);
  const auto show = [&](const VisitedFile& file, std::string& output) {
    output += shown_path(call, file.path) + '\n';
    return true;
  };
  SearchOutput found =
      search_tree(call, std::move(folder->fd), *filter, [&] { return FileVisitor(show); });
  if (found.lines.empty()) {
    found.lines = format("No files match the pattern.{}\n", what_search_skips(call));
  }
  return mcp::tool_text(search_text(std::move(found), "Give a narrower pattern or path."));
}

}  // namespace toolgate::tools

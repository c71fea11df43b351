// The built-in tools that work on files. Each runs in a sandboxed child, and may block.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "base/json.h"
#include "base/os/filesystem.h"

namespace toolgate::tools {

struct FileCall {
  Json arguments;  // They fit the tool's schema.
  // What was judged: absolute, with no symlink in it. For `delete` its last name may be one.
  std::string path;
  std::string project;  // Paths within it are shown from there. May be empty.
  // Whether what lies below `path` may be shown. Several threads may call it at once.
  std::function<bool(const std::string& path, FileKind kind)> may_read;
};

struct FileTool {
  std::string_view name;
  std::string_view definition;          // As tools/list gives it, on one line.
  std::string (*run)(const FileCall&);  // Returns the result of tools/call.
};

std::span<const FileTool> file_tools();

}  // namespace toolgate::tools

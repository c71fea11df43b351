// Visits the files below a folder on several threads, and gathers their output in order of path.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "base/os/fd.h"
#include "tools/files/file_tools.h"
#include "tools/files/path_glob.h"

namespace toolgate::tools {

inline constexpr std::size_t max_search_bytes = 30'000;

struct VisitedFile {
  int folder;
  const FolderEntry& entry;
  const std::string& path;
};

// Appends whole lines to `output`, and may stop once that is past max_search_bytes. False if the
// file could not be read.
using FileVisitor = std::function<bool(const VisitedFile& file, std::string& output)>;

struct SearchOutput {
  std::string lines;
  std::size_t unreadable = 0;
};

// Leaves out .git, what is ignored unless the call has `include_ignored`, and what it may not
// read. Each thread makes a visitor of its own.
SearchOutput search_tree(const FileCall& call, Fd folder, const FileFilter& filter,
                         const std::function<FileVisitor()>& make_visitor);

// The lines, cut to max_search_bytes with a mark that ends in `how_to_narrow`.
std::string search_text(SearchOutput output, std::string_view how_to_narrow);

// For a search of a folder that found nothing.
std::string_view what_search_skips(const FileCall& call);

}  // namespace toolgate::tools

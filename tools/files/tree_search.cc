#include "tools/files/tree_search.h"

#include <fcntl.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/os/files.h"
#include "ruleset/engine/path.h"
#include "tools/files/file_access.h"
#include "tools/files/file_text.h"
#include "tools/files/ignore_rules.h"

namespace toolgate::tools {
namespace {

constexpr std::size_t files_per_batch = 32;
constexpr std::size_t batches_before_threads = 8;  // A small search is over before they pay.
constexpr std::size_t max_search_depth = 256;
constexpr int max_search_threads = 8;

struct SearchedFolder {
  Fd fd;
  std::string path;
  std::vector<FolderEntry> entries;
  IgnoreRules ignored;
};

// Neighbours in one folder, none of them a folder itself.
struct FileBatch {
  std::size_t number = 0;
  std::shared_ptr<const SearchedFolder> folder;
  std::span<const FolderEntry> files;
};

bool holds_repository(const std::string& folder) {
  return static_cast<bool>(open_exactly(AT_FDCWD, join_path(folder, ".git"), O_PATH));
}

// A repository starts afresh, also inside another.
IgnoreRules repository_rules(const std::string& folder) {
  return IgnoreRules().with_file(AT_FDCWD, join_path(folder, ".git/info/exclude"),
                                 path_names(folder).size());
}

// Those of the folders above the call's path, up to its repository or the project.
IgnoreRules inherited_rules(const FileCall& call) {
  std::vector<std::string> above;
  for (std::string folder = call.path; folder != call.project && !holds_repository(folder);) {
    if (folder == "/") return {};
    folder = parent_path(folder);
    above.insert(above.begin(), folder);
  }
  IgnoreRules rules = above.empty() ? IgnoreRules() : repository_rules(above.front());
  for (const std::string& folder : above) {
    rules = rules.with_file(AT_FDCWD, join_path(folder, ".gitignore"), path_names(folder).size());
  }
  return rules;
}

// Batches are handed out in order, so those that were begun always make up a start of the whole
// output, however the threads ran.
class TreeSearch {
 public:
  TreeSearch(const FileCall& call, Fd folder, const FileFilter& filter)
      : call_(call),
        filter_(filter),
        start_depth_(path_names(call.path).size()),
        honours_ignores_(call.arguments["include_ignored"].boolean() != true) {
    enter(std::move(folder), call.path, honours_ignores_ ? inherited_rules(call) : IgnoreRules());
  }

  // Returns false once there is no more to do.
  bool visit_next_batch(const FileVisitor& visit) {
    const std::optional<FileBatch> batch = next_batch();
    if (!batch) return false;
    const SearchedFolder& folder = *batch->folder;
    std::vector<std::string_view> names = path_names(folder.path);
    names.emplace_back();
    std::string output;
    for (const FolderEntry& entry : batch->files) {
      if (output.size() > max_search_bytes) break;
      names.back() = entry.name;
      if (entry.name == ".git" || !filter_.passes(PathNames(names).subspan(start_depth_)) ||
          folder.ignored.ignores(names, false)) {
        continue;
      }
      const std::string path = join_path(folder.path, entry.name);
      if (!call_.may_read(path, entry.kind)) continue;
      if (!visit({folder.fd.get(), entry, path}, output)) ++unreadable_;
    }
    if (output.empty()) return true;
    const std::scoped_lock lock(mutex_);
    output_bytes_ += output.size();
    outputs_[batch->number] = std::move(output);
    return true;
  }

  SearchOutput output() const {
    SearchOutput all{.lines = "", .unreadable = unreadable_};
    for (const auto& [number, lines] : outputs_) all.lines += lines;
    return all;
  }

 private:
  void enter(Fd fd, std::string path, IgnoreRules ignored) {
    auto entries = fd && open_.size() < max_search_depth ? sorted_entries(fd.get()) : std::nullopt;
    if (!entries) {
      ++unreadable_;
      return;
    }
    const auto holds = [&](std::string_view name) {
      return honours_ignores_ && std::ranges::binary_search(*entries, name, {}, name_of);
    };
    if (holds(".git")) ignored = repository_rules(path);
    if (holds(".gitignore")) {
      ignored = ignored.with_file(fd.get(), ".gitignore", path_names(path).size());
    }
    const auto folder = std::make_shared<const SearchedFolder>(
        SearchedFolder{std::move(fd), std::move(path), std::move(*entries), std::move(ignored)});
    open_.push_back({.folder = folder, .files = folder->entries});
  }

  void enter_if_wanted(const SearchedFolder& parent, const std::string& name) {
    const std::string path = join_path(parent.path, name);
    const std::vector<std::string_view> names = path_names(path);
    if (name != ".git" && filter_.may_pass_below(PathNames(names).subspan(start_depth_)) &&
        !parent.ignored.ignores(names, true) && call_.may_read(path, FileKind::folder)) {
      enter(open_exactly(parent.fd.get(), name, O_RDONLY | O_DIRECTORY), path, parent.ignored);
    }
  }

  std::optional<FileBatch> next_batch() {
    const std::scoped_lock lock(mutex_);
    while (!open_.empty() && output_bytes_ <= max_search_bytes) {
      FileBatch& rest = open_.back();
      if (rest.files.empty()) {
        open_.pop_back();
        continue;
      }
      const auto ahead = rest.files.first(std::min(rest.files.size(), files_per_batch));
      const auto count = static_cast<std::size_t>(
          std::ranges::find(ahead, FileKind::folder, &FolderEntry::kind) - ahead.begin());
      rest.files = rest.files.subspan(std::max<std::size_t>(count, 1));
      if (count > 0) return FileBatch{batches_++, rest.folder, ahead.first(count)};
      enter_if_wanted(*rest.folder, ahead.front().name);
    }
    return std::nullopt;
  }

  static std::string_view name_of(const FolderEntry& entry) { return entry.name; }

  const FileCall& call_;
  const FileFilter& filter_;
  std::size_t start_depth_;
  bool honours_ignores_;
  std::atomic<std::size_t> unreadable_ = 0;

  std::mutex mutex_;             // Guards all below.
  std::vector<FileBatch> open_;  // What is left of each folder on the way down.
  std::size_t batches_ = 0;
  std::map<std::size_t, std::string> outputs_;
  std::size_t output_bytes_ = 0;
};

int search_threads() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  return std::min(CPU_COUNT(&cores), max_search_threads);
}

}  // namespace

SearchOutput search_tree(const FileCall& call, Fd folder, const FileFilter& filter,
                         const std::function<FileVisitor()>& make_visitor) {
  TreeSearch search(call, std::move(folder), filter);
  const FileVisitor visitor = make_visitor();
  for (std::size_t done = 0; done < batches_before_threads; ++done) {
    if (!search.visit_next_batch(visitor)) return search.output();
  }
  const auto finish = [&](const FileVisitor& visit) {
    while (search.visit_next_batch(visit)) continue;
  };
  std::vector<std::jthread> threads;
  for (int left = search_threads() - 1; left > 0; --left) {
    try {
      threads.emplace_back([&] { finish(make_visitor()); });
    } catch (const std::system_error&) {
      break;
    }
  }
  finish(visitor);
  threads.clear();
  return search.output();
}

std::string search_text(SearchOutput output, std::string_view how_to_narrow) {
  std::string& text = output.lines;
  if (text.size() > max_search_bytes) {
    text.resize(text.rfind('\n', max_search_bytes - 1) + 1);
    text += format("[Cut after {}; there are more. {}]", count_of(count_line_feeds(text), "line"),
                   how_to_narrow);
  } else if (output.unreadable > 0) {
    text += format("[{} could not be read.]", count_of(output.unreadable, "path"));
  }
  return std::move(text);
}

std::string_view what_search_skips(const FileCall& call) {
  if (call.arguments["include_ignored"].boolean() == true) return "";
  return " What .gitignore excludes is searched only with include_ignored.";
}

}  // namespace toolgate::tools

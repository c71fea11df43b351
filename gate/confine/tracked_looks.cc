#include "gate/confine/tracked_looks.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <mutex>
#include <thread>

#include <re2/re2.h>

#include "base/os/files.h"
#include "base/os/process.h"
#include "base/os/stamps.h"
#include "base/text.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t max_index_bytes = std::size_t{1} << 30U;

struct IndexEntry {
  std::string path;
  sandbox::TrackedLook look;
  std::int64_t nanoseconds = 0;
};

std::string index_of(const std::string& top) {
  constexpr std::string_view start = "gitdir: ";
  const std::string entry = join_path(top, ".git");
  const std::string link = is_folder(entry) ? "" : text_or_empty(entry, 8192);
  return join_path(link.starts_with(start)
                       ? join_path(top, without_spaces_around(link.substr(start.size())))
                       : entry,
                   "index");
}

// Version 4 shortens its paths, and a split index has most of them elsewhere.
bool may_list_one(const std::string& index, const std::vector<std::string>& paths,
                  const std::string& top) {
  constexpr std::size_t version_at = 7;
  const std::string bytes = text_or_empty(index, max_index_bytes);
  if (bytes.size() <= version_at) return false;
  return bytes[version_at] > 3 || bytes.contains(std::string_view("link\0\0", 6)) ||
         std::ranges::any_of(paths, [&](const std::string& path) {
           return bytes.contains(relative_path(path, top) + '\0');
         });
}

std::optional<std::vector<IndexEntry>> entries_in(const std::string& top,
                                                  const std::string& project) {
  static const RE2 entry(
      R"((\d+) \w+ \d\t([^\x00]*)\x00 +ctime: .*\n +mtime: (\d+):(\d+)\n.*\n.*\n +size: (\d+).*\n)",
      RE2::Latin1);
  Command command{{"git", "-c", "core.fsmonitor=false", "ls-files", "--stage", "--debug", "-z"},
                  environment_avoiding(project),
                  top};
  command.environment["GIT_ALLOW_PROTOCOL"] = "none";
  const auto listed = output_of(command);
  if (!listed) return std::nullopt;
  std::vector<IndexEntry> entries;
  re2::StringPiece rest(*listed);
  std::string mode;
  for (IndexEntry each; RE2::Consume(&rest, entry, &mode, &each.path, &each.look.seconds,
                                     &each.nanoseconds, &each.look.size);) {
    each.path = join_path(top, each.path);
    each.look.is_executable = mode == "100755";
    entries.push_back(each);
  }
  return rest.empty() ? std::optional(std::move(entries)) : std::nullopt;
}

// git reads a file that is no older than its index, in whole seconds, as one is after a checkout.
// So the index gets a later time, if the finer times show that this hides no change.
void outdate(const std::string& index, std::int64_t seconds,
             const std::vector<IndexEntry>& entries) {
  struct stat own{};
  if (stat(index.c_str(), &own) != 0 || seconds < own.st_mtim.tv_sec || seconds > time(nullptr))
    return;
  std::this_thread::sleep_until(std::chrono::sys_seconds(std::chrono::seconds(seconds + 1)) +
                                std::chrono::milliseconds(10));
  const bool hides_nothing = std::ranges::all_of(entries, [&](const IndexEntry& each) {
    struct stat file{};
    return each.look.seconds < own.st_mtim.tv_sec || lstat(each.path.c_str(), &file) != 0 ||
           file.st_mtim.tv_sec != each.look.seconds || file.st_size != each.look.size ||
           file.st_mtim.tv_nsec == each.nanoseconds;
  });
  if (hides_nothing) utimensat(AT_FDCWD, index.c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
}

TrackedLooks looks_in(const std::string& top, const std::vector<std::string>& paths,
                      const std::string& project) {
  const std::string index = index_of(top);
  TrackedLooks found;
  if (!may_list_one(index, paths, top)) return found;
  const auto entries = entries_in(top, project);
  if (!entries) {
    for (const std::string& path : paths) found[path];
    return found;
  }
  std::int64_t latest = 0;
  for (const IndexEntry& entry : *entries) {
    if (!std::ranges::binary_search(paths, entry.path)) continue;
    found[entry.path] = entry.look;
    latest = std::max(latest, entry.look.seconds);
  }
  outdate(index, latest, *entries);
  return found;
}

}  // namespace

TrackedLooks tracked_looks(const std::vector<std::string>& paths, const std::string& project) {
  std::map<std::string, std::vector<std::string>> by_top;
  for (const std::string& path : paths) {
    std::string top = parent_path(path);
    while (top != project && !path_exists(join_path(top, ".git"))) top = parent_path(top);
    by_top[top].push_back(path);
  }
  // Each command makes a plan, and an index may be large.
  static std::mutex mutex;
  static std::map<std::string, std::pair<std::string, TrackedLooks>> known;
  const std::scoped_lock lock(mutex);
  TrackedLooks found;
  for (auto& [top, own] : by_top) {
    std::ranges::sort(own);
    auto& [stamp, looks] = known[top];
    if (std::string now = file_stamp(index_of(top)) + join(own, "\n"); now != stamp) {
      looks = looks_in(top, own, project);
      stamp = std::move(now);
    }
    found.insert(looks.begin(), looks.end());
  }
  return found;
}

}  // namespace toolgate::gate

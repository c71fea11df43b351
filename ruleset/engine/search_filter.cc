#include "ruleset/engine/search_filter.h"

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "base/text.h"
#include "ruleset/engine/path.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::size_t max_filter_bytes = 1024;
constexpr std::size_t max_filter_choices = 64;

void add_brace_choices(const std::string& filter, std::vector<std::string>& choices) {
  if (choices.size() == max_filter_choices) return;
  const std::size_t close = filter.find('}');
  const std::size_t open = close == std::string::npos ? close : filter.rfind('{', close);
  if (open == std::string::npos) {
    choices.push_back(filter);
    return;
  }
  const std::string inner = filter.substr(open + 1, close - open - 1);
  for (const std::string_view choice : split(inner, ','))
    add_brace_choices(format("{}{}{}", filter.substr(0, open), choice, filter.substr(close + 1)),
                      choices);
}

bool filter_names(std::string_view glob, std::string_view name, bool is_shielded) {
  if (!glob_matches(glob, name)) return false;
  const std::size_t start = std::min(glob.find_first_not_of("*?"), glob.size());
  if (start == 0 || (!is_shielded && !name.starts_with('.'))) return true;
  glob.remove_prefix(start);
  return !glob.empty() && (glob_matches(glob, name) ||
                           (name.starts_with('.') && glob_matches(glob, name.substr(1))));
}

class FilterWalk {
 public:
  FilterWalk(const Filesystem& files, const IsRestricted& is_restricted)
      : files_(files), is_restricted_(is_restricted) {}

  void add(const std::string& filter, const std::string& folder) {
    const auto names = path_names(filter);
    const auto is_glob = [](std::string_view name) { return check_glob(name).has_value(); };
    if (names.empty() || !std::ranges::all_of(names, is_glob)) return;
    Positions reached{steps_.size()};
    const bool floats = !filter.starts_with("./");
    if (floats) steps_.emplace_back("**");
    for (const std::string_view name : names) {
      if (name != "**" || steps_.empty() || steps_.back() != "**") steps_.emplace_back(name);
    }
    if (steps_.back() == "**") steps_.emplace_back("*");
    steps_.emplace_back();
    // Some tools match it against the path from their own folder.
    for (const std::string_view name : path_names(folder)) {
      if (floats) reached = after(reached, ascii_lower(name), false).positions;
    }
    start_.merge(reached);
  }

  std::vector<std::string> walk(const std::string& folder, std::size_t& entries_left) {
    for (pending_ = {{folder, start_}}; !pending_.empty(); pending_.pop_front()) {
      const Place& place = pending_.front();
      const auto entries = files_.list(place.path).value_or(std::vector<FolderEntry>());
      for (const FolderEntry& entry : entries) {
        if (entries_left == 0) return std::move(found_);
        // A filter with very many choices gets less far.
        entries_left -= std::min(entries_left, 1 + (place.positions.size() / 16));
        visit(place, entry);
      }
    }
    return std::move(found_);
  }

 private:
  using Positions = std::set<std::size_t>;  // In `steps_`.

  struct Place {
    std::string path;
    Positions positions;
    bool is_shielded = false;  // It is restricted, and only a wildcard led there.
  };

  struct Progress {
    Positions positions;
    bool is_named = false;
    bool is_whole = false;
  };

  Progress after(const Positions& positions, std::string_view name, bool is_shielded) const {
    Progress next;
    for (std::size_t at : positions) {
      for (; steps_[at] == "**"; ++at) next.positions.insert(at);
      if (!filter_names(steps_[at], name, is_shielded)) continue;
      if (steps_[at + 1].empty()) {
        next.is_whole = true;
      } else {
        next.positions.insert(at + 1);
        next.is_named = next.is_named || steps_[at] != "*";
      }
    }
    return next;
  }

  void visit(const Place& place, const FolderEntry& entry) {
    Progress next = after(place.positions, ascii_lower(entry.name), place.is_shielded);
    std::string path = join_path(place.path, entry.name);
    const FileKind kind = entry.kind == FileKind::unknown ? files_.kind_of(path) : entry.kind;
    if (kind != FileKind::folder) {
      if (next.is_whole && is_restricted_(path, kind)) found_.push_back(std::move(path));
      return;
    }
    const bool is_bulk = entry.name == ".git" || entry.name == "node_modules";
    if (next.positions.empty() || (is_bulk && !next.is_named)) return;
    const bool is_shielded = !next.is_named && is_restricted_(path, kind);
    pending_.push_back({std::move(path), std::move(next.positions), is_shielded});
  }

  const Filesystem& files_;
  const IsRestricted& is_restricted_;
  std::vector<std::string> steps_;  // The names of each choice, with an empty one after its last.
  Positions start_;
  std::deque<Place> pending_;
  std::vector<std::string> found_;
};

}  // namespace

std::vector<std::string> files_named_by(std::string_view filter, const std::string& folder,
                                        const Filesystem& files, const IsRestricted& is_restricted,
                                        std::size_t& entries_left) {
  if (entries_left == 0 || filter.empty() || filter.starts_with('!') ||
      filter.size() > max_filter_bytes)
    return {};
  std::vector<std::string> choices;
  add_brace_choices(ascii_lower(filter), choices);
  FilterWalk walk(files, is_restricted);
  for (const std::string& choice : choices) walk.add(choice, folder);
  return walk.walk(folder, entries_left);
}

}  // namespace toolgate::inline ruleset

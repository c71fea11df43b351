// One walk over a tree that finds each path whose stance differs from its folder's. A folder that
// has not changed since the last walk is neither listed nor judged again.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/result.h"
#include "sandbox/access/path_rules.h"

namespace toolgate::sandbox {

inline constexpr std::size_t max_surveyed_entries = 2'000'000;

struct Landmark {
  std::string path;
  FileKind kind = FileKind::file;
  Stance stance;
};

class Survey {
 public:
  // Text that changes whenever the folder's list of names does, or empty if that cannot be
  // promised. It is called before each look at a folder.
  using Stamp = std::function<std::string(const std::string& folder)>;

  // Whether `forget` will be called if that list changes. It is asked after the stamp.
  using IsWatched = std::function<bool(const std::string& folder)>;

  Survey(const Filesystem& files, Stamp stamp, IsWatched is_watched = nullptr)
      : files_(files), stamp_(std::move(stamp)), is_watched_(std::move(is_watched)) {}

  // With no name, any folder may have changed.
  void forget(const std::string& folder);

  // Begins the walks for one plan. What is remembered of other rules is dropped.
  void begin(const PathRules& rules);

  // Symlinks are not followed.
  Result<std::vector<Landmark>> walk(const std::string& root, const PathRules& rules);

  // For a folder that matters to the plan without being walked.
  void depend_on(const std::string& folder) const { stamp_(folder); }

  // What the walks since `begin` saw, as bytes for a cache. `restore` ignores bytes that are
  // damaged.
  std::string save() const;
  void restore(std::string_view saved);
  bool has_news() const { return has_news_; }

  // Whether the walks since `begin` would see just the same now.
  bool is_unchanged() const;

  const Filesystem& files() const { return files_; }

 private:
  struct Listing {
    std::string stamp;
    std::size_t size = 0;
    std::string entries;  // Its folders and landmarks: kind, stance, name and a NUL for each.
    // The size of its tree, if all of that is watched and has no landmark. Walks pass over it.
    std::optional<std::size_t> plain_size;
    std::uint64_t seen_in = 0;  // The number of a plan.
    bool is_known = true;
    bool is_fresh = false;  // It was just made.
  };

  struct Visit {
    Listing* listing = nullptr;
    std::size_t above = 0;  // The index of its folder's.
    std::size_t size = 0;
    bool is_plain = false;
  };

  static void note_plain_trees(std::vector<Visit>& visits);
  bool finds_new_package(const std::string& folder, const PathRules& rules);
  Listing& list(const std::string& folder, Stance stance, const PathRules& rules);

  const Filesystem& files_;
  Stamp stamp_;
  IsWatched is_watched_;
  std::uint64_t plan_ = 1;
  std::string rules_digest_;
  std::unordered_map<std::string, Listing> listings_;
  std::map<std::string, std::string> packages_;  // The stamps that the listings were judged under.
  bool has_old_listings_ = false;
  std::size_t entries_seen_ = 0;
  bool has_news_ = false;
};

}  // namespace toolgate::sandbox

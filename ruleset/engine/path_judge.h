// Finds the files that the paths of one call may lead to, and has each judged.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "ruleset/engine/presets.h"
#include "ruleset/engine/rulebook.h"
#include "ruleset/engine/search_filter.h"

namespace toolgate::inline ruleset {

// One file that a path may lead to.
struct Reading {
  PathSubject subject;
  std::string link;         // Where the path's last name is, if it is a symlink.
  bool certain = true;      // Whether it could be resolved.
  bool look_alike = false;  // Only its name is like the one that was asked for.
};

// Never empty. The first is the path with ".." applied to its text.
using Readings = std::vector<Reading>;

Readings readings_of(const Filesystem& files, const std::string& absolute, PathDialect dialect);

// Of what is in the folders that one call deletes or moves. To move an entry takes three.
inline constexpr std::size_t max_path_checks = 3'000'000;

// As the last name of an effect's target, it stands for what is in the folder.
inline constexpr std::string_view folder_contents = "*";

// Each function appends to `effects`.
class PathJudge {
 public:
  PathJudge(const Rulebook& rules, const Filesystem& files, const Actor& actor,
            std::vector<JudgedEffect>& effects)
      : rules_(rules), files_(files), actor_(actor), effects_(effects) {}

  void judge(EffectKind kind, const Readings& path);

  // For a sandboxed command, which can only delete what it could also write.
  void count_deletes_as_writes() { deletes_write_ = true; }

  // Whether a rule denies reading it, as for a file of secrets.
  bool is_unreadable(const PathSubject& path) const;

  // For a path whose use is not known: only a read deny, or a built-in rule on writing, speaks.
  void screen(const Readings& path);

  // Judges all that a folder holds, as `kind`. If there are destinations, it is also read, and
  // written at each.
  void judge_contents(EffectKind kind, const Readings& source,
                      std::span<const Readings> destinations);

  // Judges reading each file in an absolute `folder` that `filter` names and a rule restricts.
  void judge_filter(const std::string& folder, std::string_view filter);

 private:
  struct Place {
    EffectKind kind;
    PathSubject folder;
  };

  JudgedEffect judge_reading(EffectKind kind, const Reading& reading) const;
  void add_ask_on_writing(const PathSubject& deleted);
  void walk(const std::string& folder, std::span<const Place> places);
  bool judge_entry(const Place& place, const std::string& path, FileKind kind);
  bool spend(const std::string& folder, std::size_t checks);
  void note(JudgedEffect effect);

  const Rulebook& rules_;
  const Filesystem& files_;
  const Actor& actor_;
  std::vector<JudgedEffect>& effects_;
  std::vector<JudgedEffect> inside_;  // What asks inside the folder being walked.
  std::size_t walked_ = 0;
  std::size_t filtered_entries_left_ = max_filtered_entries;
  bool deletes_write_ = false;
};

}  // namespace toolgate::inline ruleset

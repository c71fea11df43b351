// The files whose text the plan makes up: dotenv files with placeholders, git's excludes and the
// network's settings. Where no mount shows them, the supervisor hands them out.
#pragma once

#include <map>
#include <set>

#include "sandbox/supervisor/places.h"

namespace toolgate::sandbox {

class StandInFiles {
 public:
  // On the supervisor's thread. Both must outlive it.
  StandInFiles(const Plan& plan, PlaceFinder& places);

  // As a program starts. `git add` must take a protected file, and `git stash -u` must leave it.
  void choose_git_excludes(const std::vector<std::string>& words);

  // With no mounts, by the path as a program spells it. Invalid for any other file.
  Fd open_generated(const std::string& path) const;
  // Likewise, by the resolved one.
  Fd open_dotenv(const std::string& path);

  // The dotenv files that were first read since the last time.
  std::vector<std::string> take_read();

 private:
  const Plan& plan_;
  PlaceFinder& places_;
  bool excludes_protected_ = true;
  std::map<std::string_view, std::string_view> generated_;
  std::map<std::string_view, std::string_view> dotenv_;
  std::map<std::string, Fd> unread_;  // With their masks, whose times show a read.
  std::vector<std::string> read_;
};

}  // namespace toolgate::sandbox

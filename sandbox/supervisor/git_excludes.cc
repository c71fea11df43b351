#include "sandbox/supervisor/git_excludes.h"

#include <unistd.h>

#include <algorithm>

#include "base/os/disk.h"

namespace toolgate::sandbox {

void choose_git_excludes(const std::vector<std::string>& words, PlaceFinder& places) {
  constexpr std::string_view subcommands[] = {"stash", "clean", "add", "status"};
  const auto named = std::ranges::find_first_of(words, subcommands);
  if (words.front() != "git" || named == words.end()) return;
  const std::string wanted(*named == "stash" || *named == "clean" ? git_excludes_path
                                                                  : git_excludes_for_adding);
  const Tried<Place> link = places.find(std::string(git_excludes_link));
  if (!link || disk().link_target(link->way()) == wanted) return;
  const std::string draft = link->name + ".new";
  const int folder = link->folder.get();
  if (symlinkat(wanted.c_str(), folder, draft.c_str()) == 0)
    renameat(folder, draft.c_str(), folder, link->name.c_str());
}

}  // namespace toolgate::sandbox

#include "sandbox/supervisor/stand_in_files.h"

#include <unistd.h>

#include <algorithm>

#include "base/os/disk.h"

namespace toolgate::sandbox {

StandInFiles::StandInFiles(const Plan& plan, PlaceFinder& places) : plan_(plan), places_(places) {
  for (const Mount& mount : plan.mounts) {
    if (mount.kind == Mount::Kind::generated) generated_.emplace(mount.path, mount.source);
    if (!mount.is_stand_in()) continue;
    dotenv_.emplace(mount.path, mount.source);
    const Tried<Place> mask =
        plan.tier() == Tier::full ? places.find(mount.path) : std::unexpected(0);
    unread_[mount.path] = mask ? open_plainly(mask->folder.get(), mask->name, O_PATH) : Fd();
  }
}

void StandInFiles::choose_git_excludes(const std::vector<std::string>& words) {
  constexpr std::string_view subcommands[] = {"stash", "clean", "add", "status"};
  const auto named = std::ranges::find_first_of(words, subcommands);
  if (words.front() != "git" || named == words.end()) return;
  excludes_protected_ = *named == "stash" || *named == "clean";
  if (plan_.tier() != Tier::full) return;
  const std::string wanted(excludes_protected_ ? git_excludes_path : git_excludes_for_adding);
  const Tried<Place> link = places_.find(std::string(git_excludes_link));
  if (!link || disk().link_target(link->way()) == wanted) return;
  const std::string draft = link->name + ".new";
  const int folder = link->folder.get();
  if (symlinkat(wanted.c_str(), folder, draft.c_str()) == 0)
    renameat(folder, draft.c_str(), folder, link->name.c_str());
}

Fd StandInFiles::open_generated(const std::string& path) const {
  if (path == git_excludes_unmounted) {
    return input_with(plan_.git_excludes +
                      (excludes_protected_ ? plan_.git_excludes_of_protected : ""))
        .value_or(Fd());
  }
  const auto found = generated_.find(path);
  return found == generated_.end() ? Fd() : input_with(found->second).value_or(Fd());
}

Fd StandInFiles::open_dotenv(const std::string& path) {
  const auto found = dotenv_.find(path);
  if (found == dotenv_.end()) return {};
  if (unread_.erase(path) > 0) read_.push_back(path);
  return input_with(found->second).value_or(Fd());
}

std::vector<std::string> StandInFiles::take_read() {
  std::erase_if(unread_, [&](const auto& each) {
    struct stat status{};
    const bool was_read = fstat(each.second.get(), &status) == 0 && status.st_atim.tv_sec != 0;
    if (was_read) read_.push_back(each.first);
    return was_read;
  });
  return std::exchange(read_, {});
}

}  // namespace toolgate::sandbox

// The acts on a file's content and mode.
#include <sys/mman.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>

#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/engine/guards.h"
#include "sandbox/supervisor/file_acts.h"
#include "sandbox/supervisor/file_text.h"
#include "sandbox/supervisor/own_devices.h"

namespace toolgate::sandbox {
namespace {

// open ignores any other, and openat2 would refuse it. O_TMPFILE includes O_DIRECTORY.
constexpr unsigned open_flags = O_ACCMODE | O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | O_APPEND |
                                O_NONBLOCK | O_SYNC | O_ASYNC | O_DIRECT | O_NOFOLLOW | O_NOATIME |
                                O_TMPFILE;

bool has_flags(const Act& act, unsigned flags) {
  return (act.flags & flags) == flags;
}

unsigned access_of(const Act& act) {
  return act.flags & O_ACCMODE;
}

Outcome hand_over(Tried<Fd> file, const Act& act) {
  if (!file) return Done{file.error()};
  if (!*file) return Done{errno};
  return Opened{.file = std::move(*file), .closes_on_exec = has_flags(act, O_CLOEXEC)};
}

// Before Linux 6.2, Landlock lets an open that only reads truncate.
Outcome leave_to_kernel(const Act& act) {
  if (has_flags(act, O_TRUNC) && access_of(act) == O_RDONLY) return Done{EACCES};
  return GoOn();
}

// Where no file's content is reached.
std::optional<Outcome> open_without_judging(const Act& act, const Place& place) {
  if (place.exists() && has_flags(act, O_CREAT | O_EXCL)) return Done{EEXIST};
  if (place.has_type(S_IFLNK)) return Done{has_flags(act, O_DIRECTORY) ? ENOTDIR : ELOOP};
  if (place.has_type(S_IFDIR) || place.has_type(S_IFCHR) || place.has_type(S_IFBLK))
    return leave_to_kernel(act);
  return std::nullopt;
}

Fd open_existing(const Place& place, unsigned flags) {
  if (place.name.empty())
    return Fd(::open(place.way().c_str(), static_cast<int>(flags | O_CLOEXEC), 0));
  return open_plainly(place.folder.get(), place.name, flags);
}

// The supervisor must not wait for a reader, so it tries again later.
Outcome open_fifo(const Act& act, const Place& place, unsigned flags) {
  if (access_of(act) == O_RDONLY && !has_flags(act, O_NONBLOCK)) return leave_to_kernel(act);
  Fd file = open_existing(place, flags | O_NONBLOCK);
  if (!has_flags(act, O_NONBLOCK)) {
    if (!file && errno == ENXIO) return NoReaderYet();
    if (file) fcntl(file.get(), F_SETFL, fcntl(file.get(), F_GETFL) & ~O_NONBLOCK);
  }
  return hand_over(std::move(file), act);
}

bool is_index_lock(const std::string& path, const Places& places) {
  return path.ends_with("/index.lock") &&
         (path.contains("/.git/") || std::ranges::count(places.git_folders, parent_path(path)) > 0);
}

bool only_asks(const Objections& found) {
  return std::ranges::all_of(
      found, [](const Objection& each) { return each.effect.verdict == Verdict::ask; });
}

}  // namespace

Outcome FileActs::open(const Act& act) {
  const bool changes = access_of(act) != O_RDONLY || (act.flags & (O_CREAT | O_TRUNC)) != 0;
  if (has_flags(act, O_PATH)) return GoOn();
  if (!changes) return plan_.tier() == Tier::full ? GoOn() : open_for_reading(act);
  if (act.at.path == "/dev/null") return leave_to_kernel(act);
  const bool is_unnamed = has_flags(act, O_TMPFILE);
  if (!is_unnamed && act.at.path.ends_with('/')) return leave_to_kernel(act);
  const bool is_exclusive = has_flags(act, O_CREAT | O_EXCL);
  const LastLink following =
      has_flags(act, O_CREAT) ? LastLink::followed_to_create : LastLink::followed;
  auto place = places_.find(paused_, act.at,
                            has_flags(act, O_NOFOLLOW) || is_exclusive ? LastLink::kept : following,
                            act.resolve);
  if (!place) return Done{place.error()};
  if (!place->exists() && (place->absence != ENOENT || !has_flags(act, O_CREAT)))
    return Done{place->absence};
  const Zone zone = places_.zone_of_content(*place);
  if (!is_unnamed) return open_named(act, std::move(*place), zone);
  if (zone == Zone::closed) return GoOn();
  if (place->name.empty()) place->name = ".";
  return hand_over(open_plainly(place->folder.get(), place->name, act.flags & open_flags,
                                mode_for_new(act.value & ALLPERMS)),
                   act);
}

// Beside a closed path, Landlock has rules only for the files that were there at launch.
Outcome FileActs::open_for_reading(const Act& act) {
  if (Fd made = stand_ins_.open_generated(act.at.path)) return hand_over(std::move(made), act);
  const auto place =
      places_.find(paused_, act.at,
                   has_flags(act, O_NOFOLLOW) ? LastLink::kept : LastLink::followed, act.resolve);
  // A link in /proc may lead to another process's file, which has lost its closed name.
  if (!place || place->name.empty()) return GoOn();
  if (Fd made = stand_ins_.open_dotenv(place->path)) return hand_over(std::move(made), act);
  const bool opens_at_once = place->has_type(S_IFREG) || place->has_type(S_IFSOCK) ||
                             (place->has_type(S_IFIFO) && has_flags(act, O_NONBLOCK));
  if (!opens_at_once) return GoOn();
  const Zone zone = places_.zone_of_content(*place);
  if (zone == Zone::own && place->name.starts_with(shared_memory_prefix))
    return hand_over(open_existing(*place, act.flags & open_flags), act);
  if (zone != Zone::host) return GoOn();
  Objections found;
  judge_.reading(entry_at(*place), "", found);
  if (!found.empty()) return GoOn();
  return hand_over(open_existing(*place, act.flags & open_flags), act);
}

Outcome FileActs::open_named(const Act& act, Place place, Zone zone) {
  if (!place.exists() && would_miss_home(act.at, place, zone)) return Done{EROFS};
  Checkout* checkout = own_checkout();
  const bool was_removed = checkout != nullptr && checkout->has_removed(place.path);
  if (!was_removed) {
    if (auto waiting = conclude_for(place)) return std::move(*waiting);
    if (auto unjudged = open_without_judging(act, place)) return std::move(*unjudged);
    if (zone == Zone::host && is_mask(place)) return open_masked(act, place);
  }
  Objections found = is_judged(place, zone) ? objections_to_opening(act, place) : Objections();
  if (zone == Zone::host && !found.empty()) {
    if (auto drafted = open_as_draft(act, place, found)) return std::move(*drafted);
  }
  if (auto stopped = stop_for(std::move(found), zone)) return std::move(*stopped);
  if (zone == Zone::closed) return leave_to_kernel(act);
  const bool may_change = !place.exists() || access_of(act) != O_RDONLY || has_flags(act, O_TRUNC);
  if (auto stopped = keep(place, may_change ? zone : Zone::own, Fate::written))
    return std::move(*stopped);
  if (was_removed) {
    checkout->forget(place.path);
    unlinkat(place.folder.get(), place.name.c_str(), 0);
    place.look();
  }
  return open_in_place(act, std::move(place), zone);
}

Objections FileActs::objections_to_opening(const Act& act, const Place& place) {
  Objections found;
  Entry entry = entry_at(place, FileKind::file);
  entry.is_temporary = has_flags(act, O_CREAT | O_EXCL) && access_of(act) == O_RDWR &&
                       (act.value & ALLPERMS) == 0600;
  if (entry.is_new || access_of(act) != O_RDONLY || has_flags(act, O_TRUNC))
    judge_.writing(entry, found);
  if (!entry.is_new && access_of(act) != O_WRONLY) judge_.reading(entry, "", found);
  if (entry.is_made) made_.add(place);
  return found;
}

Outcome FileActs::open_in_place(const Act& act, Place place, Zone zone) {
  const unsigned flags = act.flags & open_flags & ~static_cast<unsigned>(O_CREAT | O_EXCL);
  if (place.has_type(S_IFIFO)) return open_fifo(act, place, flags);
  const bool is_new = !place.exists();
  Fd file = is_new ? open_plainly(place.folder.get(), place.name, flags | O_CREAT | O_EXCL,
                                  mode_for_new(act.value & ALLPERMS))
                   : open_existing(place, flags);
  // Something outside has made or removed it since it was looked at.
  if (!file && has_flags(act, O_CREAT) && !has_flags(act, O_EXCL) &&
      errno == (is_new ? EEXIST : ENOENT) && !place.path.contains(" (deleted)"))
    return open(act);
  if (!file) return Done{errno};
  Opened opened{.file = std::move(file), .closes_on_exec = has_flags(act, O_CLOEXEC)};
  if (!is_new) return opened;
  if (zone == Zone::host) {
    place.look();
    made_.add(place);
    if (is_index_lock(place.path, judge_.rules().policy().places())) {
      checkouts_.erase(place.path);
      checkouts_.try_emplace(place.path, paused_.thread(), places_, judge_, checkout_memory_);
    }
  }
  opened.made = std::move(place);
  return opened;
}

// For git, whose files are better judged by their text than by their name.
std::optional<Outcome> FileActs::open_as_draft(const Act& act, const Place& place,
                                               const Objections& found) {
  if (access_of(act) != O_WRONLY || !has_flags(act, O_CREAT)) return std::nullopt;
  const Places& known = judge_.rules().policy().places();
  Objections lifted = found;
  for (Objection& each : lifted) ask_about_policy_text(each.effect, known);
  if (!only_asks(lifted)) return std::nullopt;
  const mode_t mode = static_cast<mode_t>(act.value) & ~paused_.umask();
  if (Checkout* checkout = own_checkout();
      checkout != nullptr && has_flags(act, O_EXCL) && !place.path.contains("/.git/"))
    return hand_over(checkout->draft(place.path, mode), act);

  const bool is_link = is_commondir(place.path) || base_name(place.path) == ".git";
  if (!is_link || !has_flags(act, O_TRUNC) || !found.front().effect.rule.is_built_in() ||
      paused_.name() != "git")
    return std::nullopt;
  const auto write = [this, path = place.path, mode](const std::string& text) {
    Tried<Place> now = places_.find(path);
    if (!now || !is_harmless_to_git(path, std::nullopt, text, judge_.rules().policy().places())) {
      tell_(format("{} was not written, since it would lead git to settings that are not protected",
                   visible(path)));
      return;
    }
    keep_anyway(path, Fate::written);
    if (replace_with(*now, text, mode) == 0) made_.add(*now);
  };
  // git reads this one back at once.
  if (is_commondir(place.path)) write(std::string(usual_commondir));
  return hand_over(funnels_.open(write), act);
}

// A file that is closed to reading can still be written, if a rule asks about just that.
Outcome FileActs::open_masked(const Act& act, const Place& mask) {
  const bool replaces = has_flags(act, O_TRUNC);
  if (replaces && would_lose_secrets(mask)) return Done{EACCES};
  auto real = place_on_host(mask.path);
  if (!real || !real->has_type(S_IFREG)) return Done{EACCES};
  const Entry entry = entry_at(*real);
  Objections found;
  judge_.writing(entry, found);
  const bool may_work = (entry.is_made || !found.empty()) && access_of(act) == O_WRONLY &&
                        (act.flags & (O_TRUNC | O_APPEND)) != 0;
  if (auto stopped = stop_for(std::move(found), may_work ? Zone::host : Zone::closed))
    return std::move(*stopped);
  if (!may_work) return Done{EACCES};
  if (auto stopped = keep(*real, Zone::host, Fate::written)) return std::move(*stopped);
  if (entry.is_made) made_.add(*real);
  const bool was_shown = (mask.mode() & ALLPERMS) == stand_in_mode;
  Fd file = open_existing(*real, act.flags & (O_WRONLY | O_APPEND | (was_shown ? 0 : O_TRUNC)));
  if (!file || (replaces && !was_shown)) return hand_over(std::move(file), act);
  // The program could open its descriptor anew, for reading.
  const auto write = [this, replaces, path = mask.path,
                      end = std::make_shared<Fd>(std::move(file))](const std::string& text) {
    if (replaces && (would_lose_secrets(path, text) || ftruncate(end->get(), 0) != 0)) return;
    write_all(end->get(), text);
  };
  return hand_over(funnels_.open(write), act);
}

// Landlock does not hold these, so they never go on in the program.
Outcome FileActs::change_content(const Act& act) {
  constexpr unsigned attribute_flags = XATTR_CREATE | XATTR_REPLACE;

  const bool follows = !has_flags(act, AT_SYMLINK_NOFOLLOW) || act.at.path.ends_with('/');
  auto place = places_.find(paused_, act.at, follows ? LastLink::followed : LastLink::kept);
  if (!place) return Done{place.error()};
  if (auto waiting = conclude_for(*place)) return std::move(*waiting);
  if (!place->exists()) return Done{place->absence};
  if (is_mask(*place)) return Done{EROFS};
  const Zone zone = places_.zone_of_content(*place);
  const auto mode = static_cast<mode_t>(act.value & ALLPERMS);
  // git tries whether modes last on the configuration that it has just made.
  const bool is_idle =
      act.deed == Deed::change_mode &&
      (mode == (place->mode() & ALLPERMS) ||
       (is_made(*place) && place->name == "config" && !place->path.contains("/hooks/")));
  Objections found;
  if (is_judged(*place, zone) && !is_idle && place->status.stx_nlink > 0)
    judge_.writing(entry_at(*place), found);
  if (auto stopped = stop_for(std::move(found), zone)) return std::move(*stopped);
  // A file that the program was given, such as its terminal, is its own.
  const bool is_given = place->name.empty() && place->path.empty() && act.deed != Deed::truncate;
  if (zone == Zone::closed && !is_given) return Done{plan_.tier() == Tier::full ? EROFS : EACCES};

  if (auto stopped = keep(*place, zone, act.deed == Deed::truncate ? Fate::written : Fate::touched))
    return std::move(*stopped);

  const Fd file = place->name.empty()
                      ? std::move(place->folder)
                      : open_plainly(place->folder.get(), place->name, O_PATH | O_NOFOLLOW);
  const std::string way = file.way();
  if (act.deed == Deed::change_mode)
    return Done{place->has_type(S_IFLNK) ? EOPNOTSUPP : error_of(chmod(way.c_str(), mode))};
  if (act.deed == Deed::set_attribute)
    return Done{error_of(setxattr(way.c_str(), act.text.c_str(), act.bytes.data(), act.bytes.size(),
                                  static_cast<int>(act.flags & attribute_flags)))};
  const auto limit = plan_.limits.find(Limit::file_size);
  if (limit != plan_.limits.end() && act.value > limit->second) return Done{EFBIG};
  return Done{error_of(truncate(way.c_str(), static_cast<off_t>(act.value)))};
}

}  // namespace toolgate::sandbox

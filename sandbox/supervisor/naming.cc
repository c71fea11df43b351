// The acts that make, move and remove names.
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <ranges>

#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/scope_exit.h"
#include "base/text.h"
#include "ruleset/engine/guards.h"
#include "ruleset/engine/path_judge.h"
#include "sandbox/supervisor/file_acts.h"
#include "sandbox/supervisor/file_text.h"

namespace toolgate::sandbox {
namespace {

Place copy_of_place(const Place& place) {
  return {Fd::duplicate(place.folder.get()),
          place.name,
          place.path,
          place.folder_inode,
          place.mount,
          place.absence,
          place.status};
}

bool is_dots(const Place& place) {
  const std::string_view name = std::string_view(place.name).substr(0, place.name.find('/'));
  return name == "." || name == "..";
}

// Why a new name could not be made there.
int why_taken(const Place& place) {
  return place.exists() ? EEXIST : place.absence == ENOENT ? 0 : place.absence;
}

int why_not_removed(const Place& place, bool as_folder) {
  if (!place.exists()) return place.absence;
  if (place.has_type(S_IFDIR) != as_folder) return as_folder ? ENOTDIR : EISDIR;
  return as_folder && !disk().list(place.way()).value_or(std::vector<FolderEntry>()).empty()
             ? ENOTEMPTY
             : 0;
}

int why_not_replaced(const Place& from, const Place& to, unsigned flags) {
  if (from.mount != to.mount) return EXDEV;
  if (!to.exists() || (flags & RENAME_EXCHANGE) != 0) return 0;
  return (flags & RENAME_NOREPLACE) != 0 ? EEXIST : why_not_removed(to, from.has_type(S_IFDIR));
}

// What a checkout can keep as a draft until it is known whether git replaces the file.
bool can_be_put_off(Objections found, const Places& places) {
  return std::ranges::all_of(found, [&](Objection& each) {
    const bool is_guard = each.effect.rule.is_built_in();
    ask_about_policy_text(each.effect, places);
    return each.effect.verdict == Verdict::ask ||
           (each.effect.kind == EffectKind::remove && !is_guard);
  });
}

}  // namespace

Outcome FileActs::make(const Act& act) {
  if (act.deed == Deed::make_node && (S_ISCHR(act.value) || S_ISBLK(act.value))) return Done{EPERM};
  if (act.deed == Deed::make_symlink && act.text.empty()) return Done{ENOENT};
  auto place = places_.find(paused_, act.at, LastLink::kept);
  if (!place) return Done{place.error()};
  if (auto waiting = conclude_for(*place)) return std::move(*waiting);
  if (const int error = why_taken(*place); error != 0) return Done{error};
  const Zone zone = places_.zone_of_name(*place);
  if (would_miss_home(act.at, *place, zone)) return Done{EROFS};
  Objections found;
  if (is_judged(*place, zone)) {
    const FileKind kind = act.deed == Deed::make_folder    ? FileKind::folder
                          : act.deed == Deed::make_symlink ? FileKind::symlink
                                                           : FileKind::file;
    judge_.writing(entry_at(*place, kind), found);
    if (kind == FileKind::symlink && found.empty()) {
      judge_.leading_on(place->path, act.text, found);
    } else if (kind == FileKind::symlink) {
      found.back().after = format("a symlink to {}\n", act.text);
    }
  }
  // What a checkout puts in the folder is asked about. If that is refused, the folder goes too.
  if (Checkout* checkout = own_checkout(); checkout != nullptr && act.deed == Deed::make_folder &&
                                           zone == Zone::host && found.size() == 1 &&
                                           found.front().effect.verdict == Verdict::ask) {
    checkout->put_off_folder(place->path);
    found.clear();
  }
  if (auto stopped = stop_for(std::move(found), zone)) return std::move(*stopped);
  if (zone == Zone::closed) return GoOn();
  if (auto stopped = keep(*place, zone, Fate::made)) return std::move(*stopped);

  const int folder = place->folder.get();
  const char* name = place->name.c_str();
  const int error =
      error_of(act.deed == Deed::make_symlink  ? symlinkat(act.text.c_str(), folder, name)
               : act.deed == Deed::make_folder ? mkdirat(folder, name, mode_for_new(act.value))
                                               : mknodat(folder, name, mode_for_new(act.value), 0));
  if (error == 0 && zone == Zone::host) {
    place->look();
    made_.add(*place);
  }
  return Done{error};
}

// Only the program can bind its socket, so Landlock lets it. What a race could win is a socket.
Outcome FileActs::bind(const Act& act) {
  sockaddr_un address{};
  std::memcpy(&address, act.bytes.data(), std::min(act.bytes.size(), sizeof address));
  const std::string path(std::begin(address.sun_path), std::ranges::find(address.sun_path, '\0'));
  if (address.sun_family != AF_UNIX || path.empty()) return GoOn();
  const auto place = places_.find(paused_, {.path = path}, LastLink::kept);
  if (!place || place->exists()) return GoOn();
  const Zone zone = places_.zone_of_name(*place);
  if (zone == Zone::closed && plan_.tier() != Tier::full && place->absence == ENOENT)
    return Done{EACCES};
  if (zone != Zone::host) return GoOn();
  Objections found;
  judge_.writing(entry_at(*place, FileKind::file), found);
  if (auto stopped = stop_for(std::move(found), Zone::host)) return std::move(*stopped);
  made_.add(*place);
  return GoOn();
}

// `git gc` and `git worktree prune` take one that the sandbox does not show for deleted.
bool FileActs::is_of_hidden_worktree(const Place& place) {
  const std::string link = worktree_link_for(place.path);
  if (link.empty() || plan_.access_to(link) != Access::none || !path_exists(link)) return false;
  tell_(format("git's records of the worktree {} stay, since it exists outside the sandbox",
               visible(parent_path(link))));
  return true;
}

// git takes a worktree away whole. Its policy then goes last, when it holds for nothing any more.
bool FileActs::can_leave_last(const Place& place, const Objections& found) {
  if (found.size() != 1 || !found.front().is_of_work_tree || paused_.name() != "git" ||
      std::ranges::count(paused_.words(), "worktree") == 0)
    return false;
  leaving_last_[parent_path(place.path)] = place.name;
  return true;
}

void FileActs::remove_last_of(const Place& folder) {
  const auto last = leaving_last_.extract(folder.path);
  if (!last || disk().list(folder.way()).value_or(std::vector<FolderEntry>()).size() != 1) return;
  const Tried<Place> policy = places_.find(join_path(folder.path, last.mapped()));
  if (!policy || !policy->exists()) return;
  keep_anyway(policy->path, Fate::removed);
  unlinkat(policy->folder.get(), policy->name.c_str(), 0);
}

Outcome FileActs::remove(const Act& act) {
  const bool as_folder = act.flags != 0;
  auto place = places_.find(paused_, act.at, LastLink::kept);
  if (!place) return Done{place.error()};
  if (auto waiting = conclude_for(*place)) return std::move(*waiting);
  if (!place->exists()) return Done{place->absence};
  const Zone zone = is_dots(*place) ? Zone::own : places_.zone_of_name(*place);
  if (zone == Zone::host && is_of_hidden_worktree(*place)) return Done{EACCES};
  Checkout* checkout = zone == Zone::host ? own_checkout() : nullptr;
  if (checkout != nullptr && as_folder && checkout->has_below(place->path)) {
    checkout->put_off_folder(place->path);
    return Done();
  }
  if (zone == Zone::host && as_folder) remove_last_of(*place);
  const bool is_masked = zone == Zone::host && is_mask(*place);
  if (is_masked && would_lose_secrets(*place)) return Done{EACCES};
  if (is_masked) place = place_on_host(place->path);
  if (!place) return Done{place.error()};
  return remove_judged(act, *place, zone, is_masked);
}

Outcome FileActs::remove_judged(const Act& act, const Place& place, Zone zone, bool is_masked) {
  const bool as_folder = act.flags != 0;
  Checkout* checkout = zone == Zone::host ? own_checkout() : nullptr;
  Objections found;
  Entry entry = entry_at(place);
  // A checkout needs the old text for its diff, whoever made the file.
  const bool may_be_replaced = checkout != nullptr && !as_folder && !is_masked &&
                               !place.path.contains("/.git/") && !place.has_type(S_IFDIR) &&
                               !checkouts_.contains(place.path) && !places_.is_pinned(place);
  if (may_be_replaced && entry.is_made) judge_.writing(entry, found);
  if (is_judged(place, zone)) judge_.removing(entry, found);
  if (can_leave_last(place, found)) return Done();
  const auto is_guard = [](const Objection& each) { return each.effect.rule.is_built_in(); };
  const bool is_fenced = place.is_mount_point() || places_.is_pinned(place);
  if (may_be_replaced && (is_fenced ? std::ranges::any_of(found, is_guard) : !found.empty()) &&
      can_be_put_off(found, judge_.rules().policy().places())) {
    checkout->put_off_removal(place.path);
    return Done();
  }
  if (is_fenced || (is_masked && found.empty() && !entry.is_made))
    return stop_at_fence(std::move(found));
  const int failure = found.empty() ? 0 : why_not_removed(place, as_folder);
  if (auto stopped = stop_for(std::move(found), zone, failure)) return std::move(*stopped);
  if (zone == Zone::closed) return GoOn();
  if (auto stopped = keep(place, zone, Fate::removed)) return std::move(*stopped);
  if (unlinkat(place.folder.get(), place.name.c_str(), static_cast<int>(act.flags)) != 0)
    return Done{errno};
  made_.remove(place);
  checkouts_.erase(place.path);
  return Done();
}

Outcome FileActs::link(const Act& act) {
  const bool follows = (act.flags & AT_SYMLINK_FOLLOW) != 0 || act.at.path.ends_with('/');
  const auto from = places_.find(paused_, act.at, follows ? LastLink::followed : LastLink::kept);
  if (!from || !from->exists()) return Done{from ? from->absence : from.error()};
  if (act.to.path.empty()) return Done{ENOENT};
  auto to = places_.find(paused_, act.to, LastLink::kept);
  if (!to) return Done{to.error()};
  if (auto waiting = conclude_for(*to)) return std::move(*waiting);
  if (const int error = why_taken(*to); error != 0) return Done{error};
  const Zone zone = places_.zone_of_name(*to);
  if (zone == Zone::closed) return GoOn();
  const Zone source = places_.zone_of_content(*from);
  if (source == Zone::closed) return Done{EXDEV};

  // The file can then be read and written by either name.
  Objections found;
  std::vector<Judged> texts;
  if (source == Zone::host && from->status.stx_nlink > 0) {
    judge_.reading(entry_at(*from), to->path, found);
    judge_.writing(entry_at(*from), found);
  }
  if (zone == Zone::host) judge_arrival(*from, *to, found, texts);
  const int failure = from->has_type(S_IFDIR)                ? EPERM
                      : from->status.stx_mnt_id != to->mount ? EXDEV
                                                             : 0;
  if (auto stopped = stop_for(std::move(found), zone, failure)) return std::move(*stopped);
  if (auto stopped = keep(*from, source, Fate::written)) return std::move(*stopped);
  if (auto stopped = keep(*to, zone, Fate::made)) return std::move(*stopped);
  if (!texts.empty())
    return Done{failure != 0 ? failure
                             : replace_with(*to, texts.front().text, from->status.stx_mode)};
  if (linkat(AT_FDCWD, from->way().c_str(), to->folder.get(), to->name.c_str(),
             from->name.empty() ? AT_SYMLINK_FOLLOW : 0) != 0)
    return Done{errno};
  to->look();
  if (zone == Zone::host) made_.add(*to);
  return Done();
}

Outcome FileActs::rename(const Act& act) {
  auto from = places_.find(paused_, act.at, LastLink::kept);
  if (!from) return Done{from.error()};
  if (act.to.path.empty()) return Done{ENOENT};
  auto to = places_.find(paused_, act.to, LastLink::kept);
  if (!to) return Done{to.error()};
  for (Place* place : {&*from, &*to}) {
    if (auto waiting = conclude_for(*place)) return std::move(*waiting);
  }
  if (const auto held = checkouts_.find(from->path); held != checkouts_.end()) {
    held->second.correct_index(*from);
    checkouts_.erase(held);
  }
  if (from->mount != to->mount) return Done{EXDEV};
  if (is_dots(*from) || is_dots(*to))
    return Done{!is_dots(*from) && act.flags == RENAME_NOREPLACE ? EEXIST : EBUSY};
  if (!from->exists()) return Done{from->absence};
  return rename_judged(act, *from, *to);
}

int FileActs::reach_behind_masks(Place& from, Place& to) const {
  if (!from.is_mount_point() &&
      (would_lose_secrets(to) || would_lose_secrets(to.path, text_at(from).value_or(""))))
    return EACCES;
  for (Place* place : {&from, &to}) {
    auto real = place_on_host(place->path);
    if (!real) return real.error();
    *place = std::move(*real);
  }
  return 0;
}

Outcome FileActs::rename_judged(const Act& act, Place& from, Place& to) {
  const Zone source = places_.zone_of_name(from);
  const Zone target = places_.zone_of_name(to);
  const Zone zone =
      source == Zone::closed || target == Zone::closed ? Zone::closed : std::max(source, target);
  const auto is_fence = [&](const Place& place) {
    return places_.is_pinned(place) ||
           (place.is_mount_point() && (zone != Zone::host || !is_mask(place)));
  };
  const bool is_fenced = is_fence(from) || is_fence(to);
  const bool is_masked = !is_fenced && (from.is_mount_point() || to.is_mount_point());
  if (const int error = is_masked ? reach_behind_masks(from, to) : 0; error != 0)
    return Done{error};
  const bool swaps = act.flags == RENAME_EXCHANGE;
  const bool stays_made = is_made(from) && (is_made(to) || !to.exists());

  Objections found;
  std::vector<Judged> texts;
  // Into itself, the kernel moves nothing.
  if (is_judged(to, zone) && !is_within(to.path, from.path)) {
    int error = judge_move(from, to, found, texts);
    if (error == 0 && swaps && to.exists()) error = judge_move(to, from, found, texts);
    if (error != 0) return Done{error};
  }
  if (is_fenced || (is_masked && found.empty() && !stays_made))
    return stop_at_fence(std::move(found));
  const int failure = found.empty() ? 0 : why_not_replaced(from, to, act.flags);
  if (auto stopped = stop_for(std::move(found), zone, failure)) return std::move(*stopped);
  if (zone == Zone::closed) return GoOn();
  if (auto stopped = keep_for_move(act, from, to, zone)) return std::move(*stopped);
  return move(act, from, to, texts, stays_made);
}

std::optional<Outcome> FileActs::keep_for_move(const Act& act, const Place& from, const Place& to,
                                               Zone zone) {
  if (keeper_ == nullptr || is_within(to.path, from.path) ||
      why_not_replaced(from, to, act.flags) != 0)
    return std::nullopt;
  const bool swaps = act.flags == RENAME_EXCHANGE;
  std::optional<Outcome> stopped =
      keep(from, zone, Fate::written, from.has_type(S_IFDIR) ? &to : nullptr);
  return stopped ? std::move(stopped)
                 : keep(to, zone, swaps ? Fate::written : Fate::removed, swaps ? &from : nullptr);
}

Outcome FileActs::move(const Act& act, Place& from, Place& to, std::vector<Judged>& texts,
                       bool stays_made) {
  for (auto& [place, text] : texts) {
    const bool was_made = is_made(place);
    if (const int error = replace_with(place, text, place.status.stx_mode); error != 0)
      return Done{error};
    if (was_made) made_.add(place);
  }
  if (renameat2(from.folder.get(), from.name.c_str(), to.folder.get(), to.name.c_str(),
                act.flags) != 0)
    return Done{errno};
  made_.remove(from);
  made_.remove(to);
  to.look();
  if (stays_made) made_.add(to);
  return Done();
}

// To replace a file is to write it, and not to delete it.
int FileActs::judge_move(const Place& from, const Place& to, Objections& found,
                         std::vector<Judged>& texts) {
  const Entry source = entry_at(from);
  judge_.removing(source, found);
  judge_.reading(source, to.path, found);
  judge_arrival(from, to, found, texts);
  return from.has_type(S_IFDIR) && !from.is_mount_point()
             ? judge_moved_contents(from, to.path, found, texts)
             : 0;
}

void FileActs::judge_arrival(const Place& from, const Place& to, Objections& found,
                             std::vector<Judged>& texts) {
  const std::size_t known = found.size();
  judge_.writing(entry_at(to, from.kind()), found);
  if (found.size() == known && from.has_type(S_IFLNK)) {
    judge_.leading_on(to.path, disk().link_target(from.way()).value_or("/"), found);
    return;
  }

  if (found.size() == known || found.back().effect.verdict == Verdict::deny) return;
  std::optional<std::string> text = text_at(from);
  const std::optional<std::string> before = to.exists() ? text_at(to) : "";
  if (!text || !before) return;
  if (found.back().effect.rule.is_built_in() && from.has_type(S_IFREG)) {
    texts.push_back({copy_of_place(from), *text});
    const bool is_founded = !to.exists() || is_made(to);
    if (is_harmless_to_git(to.path, is_founded ? std::nullopt : before, *text,
                           judge_.rules().policy().places())) {
      found.pop_back();
      return;
    }
  }
  if (!judge_.may_show(to.path) || !(is_made(from) || judge_.may_show(from.path))) return;
  found.back().before = before;
  found.back().after = std::move(text);
}

// Where it cannot be judged whole, `mv` copies and deletes, as it would between filesystems.
int FileActs::judge_moved_contents(const Place& from, const std::string& to, Objections& found,
                                   std::vector<Judged>& texts) {
  std::vector<std::pair<std::string, mode_t>> unlocked;
  const ScopeExit lock_again([&] {
    for (const auto& [way, mode] : unlocked | std::views::reverse)
      chmod(way.c_str(), mode & ALLPERMS);
  });
  std::size_t checks = 0;
  std::vector<std::pair<std::string, struct statx>> pending{{"", from.status}};
  while (!pending.empty()) {
    const auto [below, status] = std::move(pending.back());
    pending.pop_back();
    const std::string way = join_path(from.way(), below);
    constexpr mode_t listable = S_IRUSR | S_IXUSR;
    if ((status.stx_mode & listable) != listable &&
        chmod(way.c_str(), (status.stx_mode & ALLPERMS) | listable) == 0)
      unlocked.emplace_back(way, status.stx_mode);
    const auto entries = disk().list(way);
    checks += entries ? 3 * entries->size() : 0;
    if (!entries || checks > max_path_checks) return EXDEV;
    Place each{.folder = Fd(::open(way.c_str(), O_PATH | O_CLOEXEC)),
               .folder_inode = status.stx_ino,
               .mount = from.mount};
    for (const FolderEntry& entry : *entries) {
      const std::string path = below.empty() ? entry.name : join_path(below, entry.name);
      each.name = entry.name;
      each.path = join_path(from.path, path);
      each.look();
      if (!each.exists()) continue;
      const Place arrived{.path = join_path(to, path), .absence = ENOENT};
      const Entry source = entry_at(each);
      judge_.removing(source, found);
      judge_.reading(source, arrived.path, found);
      judge_arrival(each, arrived, found, texts);
      if (each.has_type(S_IFDIR) && !each.is_mount_point()) pending.emplace_back(path, each.status);
    }
  }
  return 0;
}

}  // namespace toolgate::sandbox

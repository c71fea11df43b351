#include "sandbox/supervisor/file_acts.h"

#include <sched.h>

#include <algorithm>
#include <mutex>
#include <shared_mutex>

#include "base/text.h"
#include "ruleset/engine/act_judge.h"

namespace toolgate::sandbox {

FileActs::FileActs(const Plan& plan, Paused& paused, PlaceFinder& places, ChangeJudge& judge,
                   ChangeKeeper* keeper, Tell tell)
    : plan_(plan),
      paused_(paused),
      places_(places),
      judge_(judge),
      keeper_(keeper),
      tell_(std::move(tell)),
      has_own_umask_(unshare(CLONE_FS) == 0) {}

Outcome FileActs::perform(const Act& act, const Cleared& cleared) {
  cleared_ = &cleared;
  // Or another sandbox could fill a folder between its being judged and its being moved.
  static std::shared_mutex moving;
  if (act.deed == Deed::rename) {
    const std::unique_lock alone(moving);
    return rename(act);
  }
  const std::shared_lock beside_others(moving);
  switch (act.deed) {
    case Deed::open:
      return open(act);
    case Deed::make_folder:
    case Deed::make_node:
    case Deed::make_symlink:
      return make(act);
    case Deed::bind:
      return bind(act);
    case Deed::link:
      return link(act);
    case Deed::remove:
      return remove(act);
    default:
      return change_content(act);
  }
}

void FileActs::tell_if_too_new_to_run(const Operand& program) {
  const auto place = places_.find(paused_, program, LastLink::followed);
  if (!place || !place->has_type(S_IFREG) || places_.zone_of_content(*place) != Zone::host) return;
  const bool has_rule = std::ranges::any_of(plan_.landlock, [&](const LandlockRule& rule) {
    return rule.access != Access::none && is_within(place->path, rule.path) &&
           (rule.path != place->path || !made_.has(*place));
  });
  if (has_rule) return;
  tell_(
      format("{} is new beside a closed path, so this sandbox can start it only in a later "
             "command. Run that part of the line again.",
             visible(place->path)));
}

// A secret that the sandbox began and the user filled in is the user's.
bool FileActs::is_made(const Place& place) const {
  return made_.has(place) &&
         (!place.has_type(S_IFREG) || !made_.may_be_edited(place) || judge_.may_show(place.path));
}

Entry FileActs::entry_at(const Place& place) const {
  return entry_at(place, place.kind());
}

Entry FileActs::entry_at(const Place& place, FileKind kind) const {
  Entry entry{
      .path = place.path, .kind = kind, .is_made = is_made(place), .is_new = !place.exists()};
  // A descriptor does not say which name in which folder was made.
  if (place.exists() && (place.name.empty() || place.name == ".")) {
    const Tried<Place> named = places_.find(place.path);
    entry.is_made = named && named->status.stx_ino == place.status.stx_ino && is_made(*named);
  }
  return entry;
}

// Where the kernel refuses anyway, a deny in the project is still worth its record.
bool FileActs::is_judged(const Place& place, Zone zone) const {
  return zone == Zone::host || (zone == Zone::closed && judge_.rules().is_own(place.path));
}

std::optional<Outcome> FileActs::stop_for(Objections found, Zone zone, int failure) const {
  if (found.empty()) return std::nullopt;
  const auto is_moot = [&](const Objection& objection) {
    if (cleared_->contains(objection.key())) return true;
    return zone == Zone::closed && objection.effect.verdict != Verdict::deny;
  };
  std::erase_if(found, is_moot);
  if (found.empty()) return std::nullopt;
  if (failure != 0) return Done{failure};
  const JudgedEffect& first = found.front().effect;
  const Mount* mount = plan_.mount_of(first.target);
  if (first.verdict == Verdict::ask && mount != nullptr && mount->kind == Mount::Kind::read_only)
    return Done{EROFS};
  // Python does as well without, and nobody wants to be asked.
  if (first.rule.is_unspoken() && first.target.contains("/__pycache__")) return Done{EROFS};
  return Objected{std::move(found)};
}

std::optional<Outcome> FileActs::keep(const Place& place, Zone zone, Fate fate,
                                      const Place* arrival) {
  if (keeper_ == nullptr || zone != Zone::host || (place.exists() && place.status.stx_nlink == 0))
    return std::nullopt;
  if (!place.exists()) fate = Fate::made;
  const auto attempt = [&](IfUnkept if_unkept) {
    return arrival != nullptr ? keeper_->keep_tree(place.path, fate, arrival->path, if_unkept)
                              : keeper_->keep(place.path, fate, if_unkept);
  };
  std::optional<Unkept> unkept = attempt(IfUnkept::stop);
  if (!unkept) return std::nullopt;
  Objection objection{.effect = unkept_change(unkept->path),
                      .why_unkept = std::move(unkept->reason)};
  if (!cleared_->contains(objection.key())) return Objected{{std::move(objection)}};
  attempt(IfUnkept::go_on);
  return std::nullopt;
}

void FileActs::keep_anyway(const std::string& path, Fate fate) {
  if (keeper_ != nullptr) keeper_->keep(path, fate, IfUnkept::go_on);
}

// The kernel keeps a mount point in place only against those in the mount's own namespace.
Outcome FileActs::stop_at_fence(Objections found) const {
  return stop_for(std::move(found), Zone::closed).value_or(Done{EBUSY});
}

// A staged run must not reach the host's file behind it.
bool FileActs::is_mask(const Place& place) const {
  const bool is_stand_in = place.has_type(S_IFREG) && (place.mode() & ALLPERMS) == stand_in_mode;
  return plan_.tier() == Tier::full && !plan_.overlay && place.is_mount_point() &&
         (is_stand_in || !place.name.empty()) && ((place.mode() & DEFFILEMODE) == 0 || is_stand_in);
}

// Who climbs out of the project means the folder around it, and not the sandbox's own home.
bool FileActs::would_miss_home(const Operand& named, const Place& place, Zone zone) {
  const Places& known = judge_.rules().policy().places();
  if (zone != Zone::own || parent_path(place.path) != known.home) return false;
  const std::string path = visible(place.path);
  if (named.path.starts_with("../") && is_within(paused_.link("cwd"), known.project)) {
    tell_(format("{} was not made, since the sandbox's home is not the user's", path));
    return true;
  }
  // Tools hide what they keep for themselves, except for Go.
  const std::string_view name = base_name(place.path);
  if (judge_.rules().server() == nullptr &&
      (name == ".gitconfig.lock" || (!name.starts_with('.') && name != "go")))
    tell_(format("{} is in the sandbox's own home, and not in the user's",
                 replace_all(path, ".gitconfig.lock", ".gitconfig")));
  return false;
}

// A program that has read a stand-in takes that for a copy, as `git stash --all` does.
bool FileActs::would_lose_secrets(const Place& mask) const {
  if ((mask.mode() & ALLPERMS) != stand_in_mode || mask.status.stx_atime.tv_sec == 0) return false;
  tell_(
      format("{} was not replaced or deleted, since this command has read it with placeholders. "
             "Add to it with >>.",
             visible(mask.path)));
  return true;
}

// An earlier command may have made the copy.
bool FileActs::would_lose_secrets(const std::string& path, const std::string& text) const {
  if (!text.contains(placeholder_mark)) return false;
  tell_(format("{} was not replaced, since its new text holds placeholders. Add to it with >>.",
               visible(path)));
  return true;
}

// The kernel applies the umask itself, unless the folder has a default access list.
mode_t FileActs::mode_for_new(std::uint64_t wanted) {
  const mode_t mask = paused_.umask();
  if (!has_own_umask_) return static_cast<mode_t>(wanted) & ~mask;
  if (std::exchange(umask_, mask) != mask) umask(mask);
  return static_cast<mode_t>(wanted);
}

Checkout* FileActs::own_checkout() {
  for (auto& [lock, checkout] : checkouts_) {
    if (checkout.holder() == paused_.thread()) return &checkout;
  }
  return nullptr;
}

std::optional<Outcome> FileActs::conclude(Checkout& checkout) {
  if (!checkout.is_closed()) {
    if (Objections found = checkout.close(); !found.empty())
      return Objected{.objections = std::move(found), .is_checkout = true};
  }
  const Checkout::Settled settled =
      checkout.settle(*cleared_, std::bind_front(&FileActs::keep_anyway, this));
  if (settled.error != 0) return Done{settled.error};
  // What another command brings stays in a commit, but a stash is dropped if git sees no failure.
  if (!settled.is_whole && std::ranges::count(paused_.words(), "stash") > 0) return Done{EACCES};
  return std::nullopt;
}

std::optional<Outcome> FileActs::conclude_for(Place& place) {
  Checkout* checkout = own_checkout();
  if (checkout == nullptr ||
      !(checkout->has(place.path) || checkouts_.contains(place.path) || checkout->is_full()))
    return std::nullopt;
  if (auto waiting = conclude(*checkout)) return waiting;
  place.look();
  return std::nullopt;
}

}  // namespace toolgate::sandbox

#include "ruleset/engine/path_judge.h"

#include <algorithm>
#include <deque>
#include <tuple>
#include <utility>

#include "ruleset/engine/guards.h"
#include "ruleset/engine/path.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::size_t max_readings = 4096;
constexpr std::size_t max_asks_per_folder = 8;

Reading reading_of(const std::string& spelled, const ResolvedPath& resolved) {
  Reading reading{{resolved.path, {}, resolved.kind}, resolved.link, resolved.certain};
  if (spelled != resolved.path) reading.subject.spellings.push_back(spelled);
  if (!resolved.link.empty() && resolved.link != spelled) {
    reading.subject.spellings.push_back(resolved.link);
  }
  return reading;
}

void add_look_alikes(const Filesystem& files, ResolvedPath asked_for, Readings& readings) {
  std::vector<ResolvedPath> pending;
  pending.push_back(std::move(asked_for));
  while (!pending.empty()) {
    const std::vector<std::string> paths = look_alike_paths(files, pending.back());
    pending.pop_back();
    for (const std::string& path : paths) {
      if (readings.size() == max_readings) {
        readings.front().certain = false;
        return;
      }
      pending.push_back(resolve_path(files, path));
      readings.push_back(reading_of(path, pending.back()));
      readings.back().look_alike = true;
    }
  }
}

auto strictness(const JudgedEffect& effect) {
  return std::tuple(effect.verdict, effect.verdict == Verdict::ask && !effect.rememberable);
}

PathSubject below(const PathSubject& folder, std::string_view path, FileKind kind) {
  PathSubject subject{.resolved = join_path(folder.resolved, path), .kind = kind};
  for (const std::string& spelling : folder.spellings) {
    subject.spellings.push_back(join_path(spelling, path));
  }
  return subject;
}

}  // namespace

Readings readings_of(const Filesystem& files, const std::string& absolute, PathDialect dialect) {
  const std::string spelled = normal_path(absolute);
  ResolvedPath resolved = resolve_path(files, spelled);
  Readings readings;
  readings.push_back(reading_of(spelled, resolved));
  if (dialect == PathDialect::filesystem_server) {
    if (resolved.missing_names > 0) add_look_alikes(files, std::move(resolved), readings);
  } else if (climbs(absolute)) {
    const ResolvedPath by_kernel = resolve_path(files, absolute);
    if (by_kernel.path != resolved.path || by_kernel.link != resolved.link || !by_kernel.certain) {
      readings.push_back(reading_of(by_kernel.path, by_kernel));
    }
  }
  return readings;
}

JudgedEffect PathJudge::judge_reading(EffectKind kind, const Reading& reading) const {
  JudgedEffect effect = rules_.judge_path(kind, reading.subject, actor_);
  if (!reading.certain) raise_to_ask(effect, "the gate cannot tell where the path leads");
  return effect;
}

bool PathJudge::is_unreadable(const PathSubject& path) const {
  const JudgedEffect read = rules_.judge_path(EffectKind::read, path, actor_);
  return read.verdict == Verdict::deny && !read.cause.empty();
}

void PathJudge::judge(EffectKind kind, const Readings& path) {
  for (const Reading& reading : path) {
    JudgedEffect effect = judge_reading(kind, reading);
    effect.is_guess = reading.look_alike;
    effect.is_unreadable = kind == EffectKind::write && is_unreadable(reading.subject);
    if (reading.look_alike) {
      if (strictness(effect) <= strictness(effects_.back())) continue;
      effect.reason += " (the server may take the name that was asked for to mean this one)";
    }
    effects_.push_back(std::move(effect));
    // One tool deletes what a symlink leads to, another the link itself.
    if (kind == EffectKind::remove && !reading.link.empty() && !reading.look_alike) {
      effects_.push_back(rules_.judge_path(kind, {reading.link, {}, FileKind::symlink}, actor_));
    }
    if (kind == EffectKind::remove && deletes_write_) {
      add_ask_on_writing(reading.subject);
      if (!reading.link.empty()) add_ask_on_writing({reading.link, {}, FileKind::symlink});
    }
  }
}

void PathJudge::add_ask_on_writing(const PathSubject& deleted) {
  JudgedEffect write = rules_.judge_path(EffectKind::write, deleted, actor_);
  if (write.verdict != Verdict::ask || write.cause.empty() || write.rule.is_built_in()) return;
  write.reason += " (a command that may delete it may also write it)";
  effects_.push_back(std::move(write));
}

void PathJudge::screen(const Readings& path) {
  for (const Reading& reading : path) {
    JudgedEffect read = rules_.judge_path(EffectKind::read, reading.subject, actor_);
    if (read.verdict == Verdict::deny) {
      effects_.push_back(std::move(read));
      return;
    }
    if (auto guard = rules_.guard_on(EffectKind::write, reading.subject)) {
      guard->verdict = Verdict::ask;
      guard->is_guess = true;
      guard->reason = format("the tool might change it ({})", guard->reason);
      effects_.push_back(std::move(*guard));
    }
  }
}

void PathJudge::judge_contents(EffectKind kind, const Readings& source,
                               std::span<const Readings> destinations) {
  for (const Reading& from : source) {
    const PathSubject& folder = from.subject;
    std::vector<Place> places{{kind, folder}};
    if (!destinations.empty() && kind != EffectKind::read)
      places.push_back({EffectKind::read, folder});
    for (const Readings& destination : destinations) {
      for (const Reading& to : destination) {
        // The one server that takes look-alikes never moves onto what exists.
        if (to.look_alike && to.subject.kind != FileKind::missing) continue;
        if (!spend(folder.resolved, 1)) return;
        places.push_back({EffectKind::write, to.subject});
        if (to.subject.kind != FileKind::folder) continue;
        // Like mv, a tool may move it into a folder that exists.
        const PathSubject within = below(to.subject, base_name(folder.resolved), folder.kind);
        effects_.push_back(rules_.judge_path(EffectKind::write, within, actor_));
        places.push_back({EffectKind::write, within});
      }
    }
    if (folder.kind != FileKind::folder) continue;
    walk(folder.resolved, places);
    for (JudgedEffect& effect : std::exchange(inside_, {})) effects_.push_back(std::move(effect));
  }
}

void PathJudge::judge_filter(const std::string& folder, std::string_view filter) {
  const ResolvedPath start = resolve_path(files_, folder);
  if (start.kind != FileKind::folder) return;
  const auto judge_read = [&](const std::string& path, FileKind kind) {
    const PathSubject subject = kind == FileKind::symlink
                                    ? reading_of(path, resolve_path(files_, path)).subject
                                    : PathSubject{path, {}, kind};
    return rules_.judge_path(EffectKind::read, subject, actor_);
  };
  const auto is_restricted = [&](const std::string& path, FileKind kind) {
    return !judge_read(path, kind).cause.empty();
  };
  for (const std::string& path :
       files_named_by(filter, start.path, files_, is_restricted, filtered_entries_left_)) {
    JudgedEffect effect = judge_read(path, files_.kind_of(path));
    if (effect.verdict == Verdict::deny) {
      effects_.push_back(std::move(effect));
      break;
    }
    note(std::move(effect));
  }
  for (JudgedEffect& effect : std::exchange(inside_, {})) effects_.push_back(std::move(effect));
}

// Symlinks inside are not followed: deleting or moving a folder leaves their targets alone.
void PathJudge::walk(const std::string& folder, std::span<const Place> places) {
  for (std::deque<std::string> pending{""}; !pending.empty(); pending.pop_front()) {
    const auto entries = files_.list(join_path(folder, pending.front()));
    if (!entries) {
      note(built_in_effect(places.front().kind, folder, Verdict::ask,
                           "the gate cannot list all that is in it"));
      continue;
    }
    if (!spend(folder, entries->size() * places.size())) return;
    for (const FolderEntry& entry : *entries) {
      std::string path =
          pending.front().empty() ? entry.name : join_path(pending.front(), entry.name);
      const FileKind kind =
          entry.kind == FileKind::unknown ? files_.kind_of(join_path(folder, path)) : entry.kind;
      for (const Place& place : places) {
        if (!judge_entry(place, path, kind)) return;
      }
      if (kind == FileKind::folder || kind == FileKind::unknown) pending.push_back(std::move(path));
    }
  }
}

// False once there is no need to go on.
bool PathJudge::judge_entry(const Place& place, const std::string& path, FileKind kind) {
  JudgedEffect effect = rules_.judge_path(place.kind, below(place.folder, path, kind), actor_);
  if (effect.verdict == Verdict::deny &&
      files_.kind_of(join_path(parent_path(effect.target), ".git")) != FileKind::missing)
    ask_about_other_policy(effect, rules_.places());
  if (effect.verdict == Verdict::deny) {
    effects_.push_back(std::move(effect));
    return false;
  }
  if (effect.verdict == Verdict::ask && !(deletes_write_ && is_shipped_setting(effect))) {
    // One effect stands for all entries that ask for one cause, so a grant is for the folder.
    effect.target = place.folder.resolved;
    effect.reason = format("{} (for {} in it)", effect.reason, path);
    note(std::move(effect));
  }
  return true;
}

// What was not seen might be denied, so running out is a deny.
bool PathJudge::spend(const std::string& folder, std::size_t checks) {
  if (walked_ > max_path_checks) return false;
  walked_ += checks;
  if (walked_ > max_path_checks) {
    effects_.push_back(built_in_effect(
        EffectKind::remove, folder, Verdict::deny,
        format("it takes more than {} checks of what is in it; do it in smaller parts",
               max_path_checks)));
  }
  return walked_ <= max_path_checks;
}

void PathJudge::note(JudgedEffect effect) {
  const auto same = [&](const JudgedEffect& other) {
    return other.kind == effect.kind && other.rememberable == effect.rememberable &&
           other.cause == effect.cause && other.target == effect.target;
  };
  if (std::ranges::any_of(inside_, same)) return;
  if (inside_.size() < max_asks_per_folder) {
    inside_.push_back(std::move(effect));
  } else {
    inside_.back().rememberable = false;  // No grant may cover an ask that was never shown.
  }
}

}  // namespace toolgate::inline ruleset

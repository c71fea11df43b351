#include "state/undo/undo_plan.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"
#include "state/undo/git_objects.h"

namespace toolgate::state {
namespace {

using Kind = FileState::Kind;

struct StepChange {
  const Step* step = nullptr;
  const Change* change = nullptr;
};

// A file that an undo has brought back has a new stamp, and counts as the one that it was.
class Stamps {
 public:
  explicit Stamps(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      for (const Change& change : step.changes) {
        if (!change.stands_for.empty() && change.after.is(Kind::file))
          originals_[change.after.stamp()] = original(change.stands_for);
      }
    }
  }

  bool are_same(const FileState& one, const FileState& other) const {
    return one.is(Kind::hidden) || other.is(Kind::hidden) ||
           original(one.stamp()) == original(other.stamp());
  }

 private:
  std::string original(const std::string& stamp) const {
    const auto found = originals_.find(stamp);
    return found == originals_.end() ? stamp : found->second;
  }

  std::map<std::string, std::string> originals_;
};

// `file` has the content that goes with `found`. git often writes the same bytes anew.
bool is_as_left(const Change& change, const FileState& found, const std::string& file,
                const Stamps& stamps) {
  return stamps.are_same(change.after, found) ||
         (!change.digest.empty() && found.mode == change.after.mode &&
          found.size == change.after.size && content_digest(file) == change.digest);
}

Nanoseconds end_of(const StepChange& each) {
  return each.step->ended.value_or(nanoseconds_now());
}

// The changes are in order of time. Of two steps that overlap, only the later end tells anything.
bool was_changed_by_others(const std::vector<StepChange>& changes, const FileState& present,
                           const Stamps& stamps) {
  StepChange latest = changes.front();
  for (const StepChange& next : changes | std::views::drop(1)) {
    const Earlier& found = next.change->before;
    if (end_of(latest) < found.kept_at &&
        !is_as_left(*latest.change, found.state, found.file, stamps))
      return true;
    if (end_of(next) > end_of(latest)) latest = next;
  }
  return !is_as_left(*latest.change, present, latest.change->path, stamps);
}

// Another step's change while one of these ran is part of what that one seems to have left.
bool was_changed_meanwhile(const std::vector<StepChange>& changes,
                           const std::vector<const Step*>& others) {
  const std::string& path = changes.front().change->path;
  return std::ranges::any_of(others, [&](const Step* other) {
    const auto found = std::ranges::lower_bound(other->changes, path, {}, &Change::path);
    return found != other->changes.end() && found->path == path &&
           std::ranges::any_of(changes, [&](const StepChange& own) {
             return own.change->before.kept_at < found->before.kept_at &&
                    found->before.kept_at < end_of(own);
           });
  });
}

// No paths stand for all.
bool is_among(const std::string& path, const std::vector<std::string>& paths) {
  return paths.empty() || std::ranges::any_of(paths, std::bind_front(is_within, path));
}

std::map<std::string, std::vector<StepChange>> changes_by_path(const std::vector<Step>& steps,
                                                               const UndoPlan& plan) {
  const std::set<std::uint64_t> chosen(plan.steps.begin(), plan.steps.end());
  std::map<std::string, std::vector<StepChange>> found;
  for (const Step& step : steps) {
    if (!chosen.contains(step.id)) continue;
    for (const Change& change : step.changes) {
      if (is_among(change.path, plan.narrowed_to)) found[change.path].push_back({&step, &change});
    }
  }
  for (auto& [path, changes] : found)
    std::ranges::sort(changes, {},
                      [](const StepChange& each) { return each.change->before.kept_at; });
  return found;
}

// A new folder stays if somebody else has put a file in it, and is in the way of anything else.
void spare_used_folders(UndoPlan& plan) {
  std::set<std::string> used;
  for (const auto& [path, restoration] : std::views::reverse(plan.paths)) {
    if (!restoration.present.is(Kind::folder) || restoration.wanted.state.is(Kind::folder))
      continue;
    const auto stays = [&](const FolderEntry& entry) {
      const std::string inner = join_path(path, entry.name);
      return used.contains(inner) ||
             (!plan.paths.contains(inner) && !find_file(inner).state.is(Kind::absent));
    };
    if (std::ranges::none_of(disk().list(path).value_or(std::vector<FolderEntry>()), stays))
      continue;
    if (restoration.wanted.state.is(Kind::absent)) {
      used.insert(path);
    } else {
      plan.conflicts.push_back(path);
    }
  }
  for (const std::string& path : used) plan.paths.erase(path);
}

// An undo that is itself undone brings its steps back.
std::set<std::uint64_t> undone_steps(const std::vector<Step>& steps) {
  std::set<std::uint64_t> undone;
  for (const Step& step : std::views::reverse(steps)) {
    if (!undone.contains(step.id) && step.label.narrowed_to.empty())
      undone.insert(step.label.undoes.begin(), step.label.undoes.end());
  }
  return undone;
}

// Those that stay, and that changed anything after the first of the plan's began.
std::vector<const Step*> later_steps(const std::vector<Step>& steps, const UndoPlan& plan,
                                     Nanoseconds since) {
  const std::set<std::uint64_t> undone = undone_steps(steps);
  std::vector<const Step*> found;
  for (const Step& step : steps) {
    if (step.ended.value_or(since) >= since && !undone.contains(step.id) &&
        step.label.undoes.empty() && std::ranges::count(plan.steps, step.id) == 0)
      found.push_back(&step);
  }
  return found;
}

// Whether the content that it needs is there as it was kept.
bool is_restorable(const Earlier& earlier) {
  if (earlier.content == Earlier::Content::lacking || earlier.state.is(Kind::hidden)) return false;
  if (earlier.file.empty()) return true;
  const FileState kept = find_file(earlier.file).state;
  return kept.is(Kind::file) &&
         (earlier.content == Earlier::Content::copied || kept.written == earlier.state.written);
}

}  // namespace

// A server in the background may write its log at any moment.
std::vector<std::uint64_t> last_step(const std::vector<Step>& steps,
                                     const std::vector<std::string>& paths) {
  std::vector<std::uint64_t> running;
  for (const Step& step : std::views::reverse(steps)) {
    const auto is_named = [&](const Change& change) { return is_among(change.path, paths); };
    if (std::ranges::none_of(step.changes, is_named)) continue;
    if (step.ended) return {step.id};
    if (running.empty()) running = {step.id};
  }
  return running;
}

Result<const Step*> step_named(const std::vector<Step>& steps, std::string_view id) {
  for (const Step& step : steps) {
    if (std::to_string(step.id) == id) return &step;
  }
  return fail("this project has no step \"{}\"; `toolgate undo --list` shows those that are kept",
              visible(id));
}

Result<std::vector<std::uint64_t>> steps_from(const std::vector<Step>& steps, std::string_view id) {
  const auto first = step_named(steps, id);
  TOOLGATE_CHECK(first);
  return mapped(std::span(*first, steps.data() + steps.size()),
                [](const Step& step) { return step.id; });
}

Result<std::vector<std::uint64_t>> steps_of_session(const std::vector<Step>& steps,
                                                    std::string session) {
  const auto is_named = [&](const Step& step) { return step.label.session == session; };
  if (!session.empty()) {
    std::set<std::string> fitting;
    for (const Step& step : steps) {
      if (step.label.session.starts_with(session.substr(0, session.find('-'))))
        fitting.insert(step.label.session);
    }
    if (fitting.size() != 1)
      return fail("{} sessions with steps in this project begin with \"{}\"", fitting.size(),
                  visible(session));
    session = *fitting.begin();
  }
  const std::set<std::uint64_t> undone = undone_steps(steps);
  std::vector<std::uint64_t> ids;
  for (const Step& step : std::views::reverse(steps)) {
    if (undone.contains(step.id)) continue;
    if (session.empty() && step.label.identity != undo_identity) session = step.label.session;
    if (is_named(step)) ids.push_back(step.id);
  }
  std::ranges::reverse(ids);
  return ids;
}

UndoPlan plan_undo(const std::vector<Step>& steps, std::vector<std::uint64_t> chosen,
                   std::vector<std::string> narrowed_to) {
  UndoPlan plan{.steps = std::move(chosen), .narrowed_to = std::move(narrowed_to)};
  const Stamps stamps(steps);
  const auto by_path = changes_by_path(steps, plan);
  std::set<std::string> reverted;
  Nanoseconds since = nanoseconds_now();
  for (const auto& [path, changes] : by_path) {
    reverted.insert(path);
    since = std::min(since, changes.front().change->before.kept_at);
  }
  const std::vector<const Step*> others = later_steps(steps, plan, since);
  for (const auto& [path, changes] : by_path) {
    Earlier wanted = changes.front().change->before;
    for (const StepChange& later : changes) {
      const Earlier& before = later.change->before;
      if (wanted.content == Earlier::Content::unneeded) wanted.complete_with(before);
      if (before.state.names > 1 && before.state.is(Kind::file) && is_restorable(before))
        plan.shared.emplace_back(path, before);
    }
    FileState present = find_file(path).state;
    const bool needs_content =
        wanted.state.is(Kind::file) && wanted.file.empty() && !present.is(Kind::file);
    // A stamp that a step has left as it was says nothing of the content.
    const bool is_back =
        stamps.are_same(wanted.state, present) && !present.is(Kind::hidden) &&
        (wanted.file.empty() || changes.back().change->after.stamp() != present.stamp());
    if (is_back) continue;
    if (needs_content || !is_restorable(wanted)) {
      plan.lacking.push_back(path);
      continue;
    }
    if (repository_of_object(path).empty() &&
        (was_changed_by_others(changes, present, stamps) || was_changed_meanwhile(changes, others)))
      plan.conflicts.push_back(path);
    plan.paths[path] = {std::move(wanted), std::move(present)};
  }
  std::ranges::sort(plan.shared, std::greater(),
                    [](const auto& each) { return each.second.kept_at; });
  spare_git_objects(plan, reverted, since);
  spare_used_folders(plan);
  return plan;
}

}  // namespace toolgate::state

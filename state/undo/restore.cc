#include "state/undo/restore.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <ranges>

#include "base/digest.h"
#include "base/os/files.h"
#include "base/text.h"
#include "state/undo/recorder.h"

namespace toolgate::state {
namespace {

// The same each time, so that the next undo takes away what a killed one left.
constexpr const char* draft_name = ".toolgate-undo-draft-7c1e90b4";

// It has the user's rights, so it goes by handles and follows no symlink.
class Restorer {
 public:
  Restorer(const UndoPlan& plan, Recorder& recorder) : plan_(plan), recorder_(recorder) {}

  Result<> run() {
    const Result<> done = change_names();
    // The deepest first, and only now, since a mode may close a folder.
    for (const auto& [path, mode] : std::views::reverse(folder_modes_)) {
      const FoundFile found = find_file(path);
      if (found.state.is(folder)) chmod(found.way().c_str(), mode);
    }
    return done;
  }

 private:
  using Fate = sandbox::Fate;
  using enum FileState::Kind;

  Result<> change_names() {
    for (const auto& [path, restoration] : plan_.paths) {
      if (restoration.present.is(folder) || restoration.present.is(hidden))
        TOOLGATE_CHECK(unlock(path));
    }
    for (const auto& [path, earlier] : plan_.shared) TOOLGATE_CHECK(write_in_place(path, earlier));
    for (const auto& [path, restoration] : std::views::reverse(plan_.paths))
      TOOLGATE_CHECK(clear(path, restoration.wanted.state));
    for (const auto& [path, restoration] : plan_.paths) {
      if (restoration.wanted.state.is(absent)) continue;
      TOOLGATE_CHECK(bring_back(path, restoration.wanted));
      recorder_.note_restored(path, restoration.wanted.state);
    }
    return {};
  }

  Result<> keep(const std::string& path, Fate fate) {
    const auto unkept = recorder_.keep(path, fate, sandbox::IfUnkept::stop);
    return unkept ? fail("cannot keep {}: {}", visible(path), unkept->reason) : Result<>();
  }

  Result<> unlock(const std::string& path) {
    const FoundFile found = find_file(path);
    if (!found.state.is(folder) || (found.state.mode & S_IRWXU) == S_IRWXU) return {};
    TOOLGATE_CHECK(keep(path, Fate::touched));
    folder_modes_.try_emplace(path, found.state.mode);
    chmod(found.way().c_str(), found.state.mode | S_IRWXU);
    return {};
  }

  // The folder that holds it, made if need be.
  Result<Fd> reach_folder_of(const std::string& path) {
    const std::string above = parent_path(path);
    FoundFile found = find_file(above);
    if (!found.state.is(folder)) {
      TOOLGATE_CHECK(clear(above, {.kind = folder}));
      TOOLGATE_CHECK(make_folder(above));
      found = find_file(above);
    }
    if ((found.state.mode & S_IRWXU) != S_IRWXU) TOOLGATE_CHECK(unlock(above));
    return std::move(found.handle);
  }

  Result<> make_folder(const std::string& path) {
    const auto around = reach_folder_of(path);
    TOOLGATE_CHECK(around);
    TOOLGATE_CHECK(keep(path, Fate::touched));
    if (mkdirat(around->get(), std::string(base_name(path)).c_str(), 0777) != 0 && errno != EEXIST)
      return fail_errno("cannot make " + visible(path));
    return {};
  }

  // Takes away what a rename could not replace.
  Result<> clear(const std::string& path, const FileState& wanted) {
    const FoundFile found = find_file(path);
    const bool is_folder = found.state.is(folder);
    if (!found.handle || (!wanted.is(absent) && is_folder == wanted.is(folder))) return {};
    const auto around = reach_folder_of(path);
    TOOLGATE_CHECK(around);
    if (const auto unkept = recorder_.keep_tree(path, Fate::removed, "", sandbox::IfUnkept::stop))
      return fail("cannot keep {}: {}", visible(unkept->path), unkept->reason);
    const std::string name(base_name(path));
    if (unlinkat(around->get(), name.c_str(), is_folder ? AT_REMOVEDIR : 0) == 0) return {};
    if (errno != ENOTEMPTY) return fail_errno("cannot remove " + visible(path));
    return remove_tree(format("{}/{}", around->way(), name));
  }

  static bool fill(const Fd& target, const Earlier& earlier) {
    return target && copy_content(find_file(earlier.file).open_to_read().get(), target.get());
  }

  Result<> write_in_place(const std::string& path, const Earlier& earlier) {
    const FoundFile found = find_file(path);
    if (found.state.inode != earlier.state.inode || found.state.names < 2 || !found.state.is(file))
      return {};
    TOOLGATE_CHECK(keep(path, earlier.file.empty() ? Fate::touched : Fate::written));
    const std::string way = found.way();
    if (!earlier.file.empty() &&
        (chmod(way.c_str(), found.state.mode | S_IWUSR) != 0 ||
         !fill(Fd(open(way.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC)), earlier)))
      return fail_errno("cannot write " + visible(path));
    chmod(way.c_str(), earlier.state.mode);
    return {};
  }

  Result<> bring_back(const std::string& path, const Earlier& wanted) {
    const FileState& state = wanted.state;
    if (state.is(folder)) {
      folder_modes_[path] = state.mode;
      return make_folder(path);
    }
    const FoundFile found = find_file(path);
    // One with other names is written in place, so that it stays theirs.
    const bool is_shared =
        found.state.inode == state.inode && found.state.names > 1 && state.names > 1;
    if (state.is(file) && found.state.is(file) && (wanted.file.empty() || is_shared)) {
      TOOLGATE_CHECK(write_in_place(path, wanted));
      TOOLGATE_CHECK(keep(path, Fate::touched));
      return chmod(found.way().c_str(), state.mode) == 0
                 ? Result<>()
                 : fail_errno("cannot change " + visible(path));
    }
    const auto around = reach_folder_of(path);
    TOOLGATE_CHECK(around);
    const int place = around->get();
    unlinkat(place, draft_name, 0);
    Result<> done = make_draft(place, path, wanted) ? keep(path, Fate::removed)
                                                    : fail_errno("cannot restore " + visible(path));
    if (done && renameat(place, draft_name, place, std::string(base_name(path)).c_str()) != 0)
      done = fail_errno("cannot restore " + visible(path));
    if (!done) unlinkat(place, draft_name, 0);
    return done;
  }

  bool make_draft(int place, const std::string& path, const Earlier& wanted) {
    const FileState& state = wanted.state;
    if (state.is(FileState::Kind::symlink))
      return symlinkat(state.text.c_str(), place, draft_name) == 0;
    if (state.is(fifo))
      return mkfifoat(place, draft_name, 0) == 0 && fchmodat(place, draft_name, state.mode, 0) == 0;
    // Names that one file had are its names again.
    const auto [first, is_first] = first_names_.try_emplace(state.stamp(), path);
    if (!is_first && state.text.empty() &&
        linkat(AT_FDCWD, find_file(first->second).way().c_str(), place, draft_name,
               AT_SYMLINK_FOLLOW) == 0)
      return true;
    const Fd draft(openat(place, draft_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    return fill(draft, wanted) && fchmod(draft.get(), state.mode) == 0;
  }

  const UndoPlan& plan_;
  Recorder& recorder_;
  std::map<std::string, mode_t> folder_modes_;
  std::map<std::string, std::string> first_names_;  // By stamp.
};

std::string summary_of(const UndoPlan& plan) {
  if (plan.steps.size() == 1) return format("undo step {}", plan.steps.front());
  return format("undo {} steps, from step {}", plan.steps.size(), plan.steps.front());
}

}  // namespace

Result<> carry_out(const StepStore& store, const UndoPlan& plan) {
  const StepLabel label{.session = random_hex(8),
                        .identity = std::string(undo_identity),
                        .summary = summary_of(plan),
                        .began = nanoseconds_now(),
                        .undoes = plan.steps,
                        .narrowed_to = plan.narrowed_to};
  TOOLGATE_CHECK(make_private_folders(store.intent_folder()));
  TOOLGATE_CHECK(write_file(join_path(store.intent_folder(), journal_name), label_record(label)));

  Recorder recorder(store, label);
  const Result<> done = Restorer(plan, recorder).run();
  recorder.finish();
  TOOLGATE_CHECK(remove_tree(store.intent_folder()));
  if (done) return {};
  return fail("{}\nWhat was undone before that is a step, which `toolgate undo` takes back.",
              done.error().message);
}

std::optional<UndoPlan> unfinished_undo(const StepStore& store, const std::vector<Step>& steps) {
  StepLabel label = read_step(store.intent_folder()).label;
  if (label.undoes.empty()) return std::nullopt;
  UndoPlan plan = plan_undo(steps, std::move(label.undoes), std::move(label.narrowed_to));
  // What it has changed itself is nobody else's doing.
  for (const Step& step : steps) {
    if (step.label.undoes != plan.steps) continue;
    std::erase_if(plan.conflicts, [&](const std::string& path) {
      return std::ranges::binary_search(step.changes, path, {}, &Change::path);
    });
  }
  return plan;
}

}  // namespace toolgate::state

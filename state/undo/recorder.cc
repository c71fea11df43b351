#include "state/undo/recorder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <ranges>

#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::state {
namespace {

constexpr std::string_view rebuilt_folders[] = {
    "/node_modules/", "/.venv/", "/venv/",  "/__pycache__/", "/.tox/",  "/.cache/",
    "/.gradle/",      "/.next/", "/build/", "/dist/",        "/target/"};

constexpr std::size_t most_recent = 1000;

bool is_rebuilt(const std::string& path, const std::string& project) {
  const std::string inner = '/' + relative_path(path, project);
  return std::ranges::any_of(rebuilt_folders,
                             [&](std::string_view name) { return inner.contains(name); });
}

// A folder's list has the inodes, so no file is looked at.
std::unordered_multimap<std::uint64_t, std::string> files_by_inode(const std::string& root) {
  std::unordered_multimap<std::uint64_t, std::string> found;
  for (std::vector pending{root}; !pending.empty();) {
    const std::string folder = std::move(pending.back());
    pending.pop_back();
    DIR* list = opendir(folder.c_str());
    if (list == nullptr) continue;
    while (const dirent* entry = readdir(list)) {
      const std::string_view name = static_cast<const char*>(entry->d_name);
      if (entry->d_type == DT_REG) found.emplace(entry->d_ino, join_path(folder, name));
      if (entry->d_type == DT_DIR && name != "." && name != "..")
        pending.push_back(join_path(folder, name));
    }
    closedir(list);
  }
  return found;
}

}  // namespace

Recorder::Unkept Recorder::keep(const std::string& path, Fate fate, IfUnkept if_unkept) {
  const std::scoped_lock lock(mutex_);
  if (Unkept unkept = keep_one(path, fate, if_unkept)) return unkept;
  const FileState state = kept_.at(path).earlier.state;
  if (fate == Fate::removed || !state.is(FileState::Kind::file) || state.names < 2)
    return std::nullopt;
  // The change shows under its other names too, and this one may be gone by the end.
  if (!names_) names_ = files_by_inode(store_.project());
  const auto [first, last] = names_->equal_range(state.inode);
  for (const auto& [inode, other] : std::ranges::subrange(first, last)) {
    if (Unkept unkept = keep_one(other, fate, if_unkept)) return unkept;
  }
  return std::nullopt;
}

Recorder::Unkept Recorder::keep_tree(const std::string& path, Fate fate, const std::string& arrival,
                                     IfUnkept if_unkept) {
  const std::scoped_lock lock(mutex_);
  for (std::vector<FolderEntry> pending{{"", FileKind::folder}}; !pending.empty();) {
    const auto [below, kind] = std::move(pending.back());
    pending.pop_back();
    if (Unkept unkept = keep_one(path + below, fate, if_unkept)) return unkept;
    if (!arrival.empty() && !below.empty()) {
      if (Unkept unkept = keep_one(arrival + below, Fate::touched, if_unkept)) return unkept;
    }
    const FoundFile found = kind == FileKind::folder ? find_file(path + below) : FoundFile();
    if (!found.state.is(FileState::Kind::folder)) continue;
    for (const FolderEntry& entry :
         disk().list(found.way() + "/.").value_or(std::vector<FolderEntry>()))
      pending.push_back({below + '/' + entry.name, entry.kind});
  }
  return std::nullopt;
}

Recorder::Unkept Recorder::keep_one(const std::string& path, Fate fate, IfUnkept if_unkept) {
  using enum Earlier::Content;
  if (step_) step_->left.erase(path);
  if (recent_.size() < most_recent) recent_.push_back(path);
  const auto known = kept_.find(path);
  const bool is_known = known != kept_.end();
  if (is_known) {
    known->second.is_opened = known->second.is_opened || fate == Fate::written;
    const Earlier& earlier = known->second.earlier;
    if (fate <= Fate::touched || !earlier.state.is(FileState::Kind::file) ||
        earlier.content == copied || earlier.content == lacking)
      return std::nullopt;
  }
  const FoundFile found = fate == Fate::made ? FoundFile() : find_file(path);
  Earlier earlier{.state = found.state, .kept_at = nanoseconds_now()};
  // A file that was linked is still there if its removal failed.
  if (is_known && known->second.earlier.content == linked) {
    if (found.state.inode != known->second.earlier.state.inode || fate == Fate::removed)
      return std::nullopt;
    earlier.file = known->second.earlier.file;
  }
  Result<> done = begin();
  if (done && fate > Fate::touched && found.state.is(FileState::Kind::file))
    done = keep_content(path, found, fate, earlier);
  if (done && !write_all(step_->journal.get(), before_record(path, earlier)))
    done = fail_errno("cannot write its step");
  if (!done) {
    if (if_unkept == IfUnkept::stop && !may_lack_ && !is_rebuilt(path, store_.project()))
      return sandbox::Unkept{path, done.error().message};
    may_lack_ = may_lack_ || if_unkept == IfUnkept::go_on;
    earlier.content = lacking;
    earlier.file.clear();
    if (step_) write_all(step_->journal.get(), before_record(path, earlier));
  }
  kept_[path] = {std::move(earlier), fate == Fate::written || fate == Fate::made};
  return std::nullopt;
}

// A link costs nothing, but would follow each later change to the file.
Result<> Recorder::keep_content(const std::string& path, const FoundFile& found, Fate fate,
                                Earlier& earlier) {
  const std::uint64_t limit = store_.settings().bytes;
  const std::uint64_t room = room_for(found.state.size);
  // What is rebuilt anyway must not take the room of what is not.
  if (!is_unbounded_ && bytes_ + room > (is_rebuilt(path, store_.project()) ? limit / 2 : limit))
    return fail("it would take the step past undo.size, which is {} bytes", limit);
  const Fd from = found.open_to_read();
  if (!from) return fail_errno("cannot read it");
  const std::string name = std::to_string(++files_);
  const std::string file = join_path(step_->folder, name);
  if (fate == Fate::removed && found.state.names == 1 && !may_have_writer(from.get()) &&
      linkat(AT_FDCWD, found.way().c_str(), AT_FDCWD, file.c_str(), AT_SYMLINK_FOLLOW) == 0) {
    earlier.content = Earlier::Content::linked;
  } else {
    const Fd to(open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!to || !copy_content(from.get(), to.get())) {
      const Result<> failure = fail_errno("cannot copy it");
      unlink(file.c_str());
      return failure;
    }
    earlier.content = Earlier::Content::copied;
  }
  bytes_ += room;
  if (earlier.file.empty()) {
    earlier.file = name;
  } else if (std::rename(file.c_str(), join_path(step_->folder, earlier.file).c_str()) != 0) {
    return fail_errno("cannot copy it");
  }
  return {};
}

Result<> Recorder::begin() {
  if (step_) return {};
  std::unique_lock lock(label_mutex_);
  StepLabel label = label_;
  lock.unlock();
  if (label.began == 0) label.began = nanoseconds_now();
  auto step = store_.begin(label);
  TOOLGATE_CHECK(step);
  step_ = std::move(*step);
  is_idle_ = false;
  return {};
}

// A command may run tests for minutes after its edit, while the person edits the same file.
void Recorder::note_pause() {
  const std::scoped_lock lock(mutex_);
  for (const std::string& path : std::exchange(recent_, {})) {
    const FoundFile found = step_ ? find_file(path) : FoundFile();
    if (found.state.is(FileState::Kind::file) && !may_have_writer(found.open_to_read().get()))
      step_->left[path] = found.state;
  }
}

void Recorder::note_restored(const std::string& path, const FileState& original) {
  const std::scoped_lock lock(mutex_);
  if (step_) write_all(step_->journal.get(), restored_record(path, original));
}

void Recorder::relabel(StepLabel label) {
  const std::scoped_lock lock(label_mutex_);
  label_ = std::move(label);
}

void Recorder::cut() {
  const std::scoped_lock lock(mutex_);
  if (!step_) return;
  std::vector<std::string> held;
  bool is_untouched = true;
  for (const auto& [path, kept] : kept_) {
    const FoundFile found = kept.is_opened ? find_file(path) : FoundFile();
    const bool is_held =
        found.state.is(FileState::Kind::file) && may_have_writer(found.open_to_read().get());
    if (is_held) held.push_back(path);
    is_untouched = is_untouched && is_held && found.state.changed == kept.earlier.state.changed;
  }
  // A server's open database is copied once, and not for each call that only reads it.
  if (is_untouched) {
    const std::scoped_lock labelling(label_mutex_);
    StepLabel label = label_;
    if (label.began == 0) label.began = nanoseconds_now();
    write_all(step_->journal.get(), label_record(label));
    return;
  }
  store_.end(*step_);
  forget_step();
  for (const std::string& path : held) keep_one(path, Fate::written, IfUnkept::go_on);
}

void Recorder::finish() {
  const std::scoped_lock lock(mutex_);
  if (step_) store_.end(*step_);
  forget_step();
}

void Recorder::leave_open() {
  const std::scoped_lock lock(mutex_);
  forget_step();
}

void Recorder::forget_step() {
  if (step_) flock(step_->journal.get(), LOCK_UN);
  step_.reset();
  kept_.clear();
  names_.reset();
  recent_.clear();
  bytes_ = files_ = 0;
  may_lack_ = false;
  is_idle_ = true;
}

}  // namespace toolgate::state

#include "state/undo/step_store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <ranges>
#include <sstream>

#include "base/digest.h"
#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::state {
namespace {

constexpr Nanoseconds one_minute = 60'000'000'000;
// An announced change may wait this long for the agent's own prompt.
constexpr Nanoseconds longest_announced = one_minute * 60 * 24;
constexpr std::size_t most_announced = 16;

// What saves listing the steps for each new one. It is locked while this lasts.
class Ledger {
 public:
  explicit Ledger(const std::string& folder)
      : file_(open((folder + "/ledger").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)) {
    if (!file_ || flock(file_.get(), LOCK_EX) != 0) return;
    std::istringstream(read_to_end(file_.get())) >> last_id >> bytes >> oldest;
  }
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  // A keeper that is forked meanwhile shares the lock, so closing would not release it.
  ~Ledger() { flock(file_.get(), LOCK_UN); }

  bool save() const {
    const std::string text = format("{:20} {:20} {:20}\n", last_id, bytes, oldest);
    return pwrite(file_.get(), text.data(), text.size(), 0) == std::ssize(text);
  }

  std::uint64_t last_id = 0;
  std::uint64_t bytes = 0;
  Nanoseconds oldest = 0;

 private:
  Fd file_;
};

// Oldest first.
std::vector<std::string> step_folders(const std::string& folder) {
  std::vector<std::string> names =
      mapped(disk().list(folder).value_or(std::vector<FolderEntry>()),
             [&](const FolderEntry& entry) { return join_path(folder, entry.name); });
  std::ranges::sort(names, {},
                    [](const std::string& name) { return std::pair(name.size(), name); });
  return names;
}

// As a full disk or a kill leaves one. The ledger is held for as long as one is being begun.
void drop_if_never_begun(const std::string& store, const std::string& folder) {
  const Ledger held(store);
  struct stat journal{};
  const bool has_journal = stat(join_path(folder, journal_name).c_str(), &journal) == 0;
  if (has_journal ? journal.st_size == 0 : errno == ENOENT) std::ignore = remove_tree(folder);
}

bool is_of_same_tool(const StepLabel& label, const StepLabel* other) {
  return other != nullptr && other->session == label.session && other->identity == label.identity;
}

// A time can be set back, so what looks the same is compared.
bool has_changed(const Change& change, const FoundFile& now) {
  const Earlier& before = change.before;
  if (before.state.stamp() != now.state.stamp()) return true;
  if (before.content != Earlier::Content::copied || !now.state.text.empty()) return false;
  const Fd kept(open(before.file.c_str(), O_RDONLY | O_CLOEXEC));
  return !have_same_content(kept.get(), now.open_to_read().get());
}

// Where no supervisor saw them come, as in a folder that a server has moved.
void add_arrivals(Step& step, const Fd& journal) {
  std::set<std::string> known;
  for (const Change& change : step.changes) known.insert(change.path);
  for (std::size_t next = 0; next < step.changes.size(); ++next) {
    const Change folder = step.changes[next];
    if (folder.kind() != "added" || !folder.after.is(FileState::Kind::folder)) continue;
    for (const FolderEntry& entry : disk().list(folder.path).value_or(std::vector<FolderEntry>())) {
      const std::string path = join_path(folder.path, entry.name);
      if (known.contains(path)) continue;
      write_all(journal.get(), before_record(path, folder.before));
      step.changes.push_back({path, folder.before, find_file(path).state});
    }
  }
}

// Leaves those of a step's changes that have happened by now, each with its outcome. Returns the
// rest.
std::vector<Change> look_at_changes(Step& step) {
  std::vector<Change> idle;
  for (Change& change : std::exchange(step.changes, {})) {
    FoundFile now = find_file(change.path);
    // With no word from its maker, a late change is more likely somebody else's.
    const bool is_late =
        step.label.is_announced && now.state.changed > step.label.began + one_minute;
    const bool counts = !is_late && has_changed(change, now);
    change.after = std::move(now.state);
    (counts ? step.changes : idle).push_back(std::move(change));
  }
  return idle;
}

}  // namespace

std::uint64_t room_for(std::uint64_t size) {
  constexpr std::uint64_t block = 4096;
  return (size + block - 1) / block * block;
}

StepStore::StepStore(const std::string& state_folder, std::string project, UndoSettings settings)
    : project_(std::move(project)),
      folder_(format("{}/undo/{}", state_folder, sha256({project_}).substr(0, 32))),
      settings_(settings) {}

Result<Fd> StepStore::lock_for_undo() const {
  TOOLGATE_CHECK(make_private_folders(folder_));
  Fd lock(open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock) return fail_errno("cannot open " + folder_);
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0)
    return fail("another undo is running in this project");
  return lock;
}

Result<OpenStep> StepStore::begin(const StepLabel& label) const {
  if (!is_folder(folder_ + "/open")) {
    for (const char* part : {"/steps", "/open"})
      TOOLGATE_CHECK(make_private_folders(folder_ + part));
  }
  settle(nullptr, &label);
  Ledger ledger(folder_);
  std::string name = std::to_string(++ledger.last_id);
  while (path_exists(folder_ + "/steps/" + name) || path_exists(folder_ + "/open/" + name))
    name = std::to_string(++ledger.last_id);
  OpenStep step{.folder = folder_ + "/open/" + name};
  if (!ledger.save() || mkdir(step.folder.c_str(), 0700) != 0)
    return fail_errno("cannot begin a step");
  step.journal = Fd(open(join_path(step.folder, journal_name).c_str(),
                         O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!step.journal || flock(step.journal.get(), LOCK_EX) != 0 ||
      !write_all(step.journal.get(), label_record(label)))
    return fail_errno("cannot begin a step");
  return step;
}

void StepStore::end(const OpenStep& step) const {
  seal(read_step(step.folder), step.journal, step.left);
}

void StepStore::seal(Step step, const Fd& journal,
                     const std::map<std::string, FileState>& left) const {
  constexpr std::size_t most_digests = 200;
  if (!step.ended) {
    const std::vector<Change> idle = look_at_changes(step);
    if (step.changes.empty()) {
      std::ignore = remove_tree(step.folder);
      return;
    }
    if (step.label.goes_by_effects) add_arrivals(step, journal);
    std::string records;
    for (Change& change : step.changes) {
      const auto own = left.find(change.path);
      if (own != left.end() && own->second.stamp() != change.after.stamp()) {
        change.after = own->second;
      } else if (step.changes.size() <= most_digests) {
        change.digest = content_digest(change.path);
      }
      records += after_record(change);
      if (!change.before.file.empty()) step.bytes += room_for(change.before.state.size);
    }
    step.bytes += room_for(1) + room_for(2 * records.size());
    step.ended = nanoseconds_now();
    // Half of them would hide the rest, so a full disk leaves the step open.
    const off_t size = lseek(journal.get(), 0, SEEK_END);
    if (!write_all(journal.get(), records + end_record(step))) {
      std::ignore = ftruncate(journal.get(), size);
      return;
    }
    for (const Change& change : idle) unlink(change.before.file.c_str());
  }
  if (std::rename(step.folder.c_str(), format("{}/steps/{}", folder_, step.id).c_str()) == 0)
    account_for(step);
}

// Past the size, a tenth more goes, so that not every step has to look.
void StepStore::account_for(const Step& step) const {
  Ledger ledger(folder_);
  const Nanoseconds expiry = nanoseconds_now() - std::chrono::nanoseconds(settings_.keep).count();
  ledger.bytes += step.bytes;
  if (ledger.oldest == 0) ledger.oldest = step.ended.value_or(0);
  const std::uint64_t wanted =
      ledger.bytes > settings_.bytes ? settings_.bytes / 10 * 9 : settings_.bytes;
  if (ledger.bytes > wanted || ledger.oldest < expiry) {
    for (const std::string& folder : step_folders(folder_ + "/steps")) {
      const Step old = read_step(folder);
      if (old.id == step.id) continue;
      ledger.oldest = old.ended.value_or(0);
      if (ledger.bytes <= wanted && ledger.oldest >= expiry) break;
      // With no journal it is no step, however much of the rest is left.
      unlink(join_path(folder, journal_name).c_str());
      std::ignore = remove_tree(folder);
      ledger.bytes -= std::min(ledger.bytes, old.bytes);
    }
  }
  std::ignore = ledger.save();
}

void StepStore::settle(const StepLabel* finished, const StepLabel* next) const {
  const std::vector<std::string> folders = step_folders(folder_ + "/open");
  std::size_t waiting = 0;
  for (const std::string& folder : std::views::reverse(folders)) {
    const Fd journal(
        open(join_path(folder, journal_name).c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (journal && flock(journal.get(), LOCK_EX | LOCK_NB) != 0) continue;
    Step step = read_step(folder);
    StepLabel& label = step.label;
    if (!journal || label.began == 0) {
      flock(journal.get(), LOCK_UN);
      drop_if_never_begun(folder_, folder);
      continue;
    }
    if (!step.ended && !label.is_announced) step.was_cut_off = true;
    if (!step.ended && label.is_announced) {
      const bool has_run = is_of_same_tool(label, finished);
      const bool is_repeated = is_of_same_tool(label, next) && label.summary == next->summary;
      label.is_announced = !has_run;
      Step now = step;
      look_at_changes(now);
      if (now.changes.empty() && !is_repeated && ++waiting <= most_announced &&
          nanoseconds_now() < label.began + longest_announced) {
        flock(journal.get(), LOCK_UN);
        continue;
      }
      if (has_run) finished = nullptr;
    }
    seal(std::move(step), journal);
  }
}

std::vector<Step> StepStore::latest_labels(std::size_t count) const {
  constexpr std::size_t first_bytes = 8192;
  const std::vector<std::string> folders = step_folders(folder_ + "/steps");
  std::vector<Step> steps;
  for (const std::string& folder : folders | std::views::reverse | std::views::take(count))
    steps.emplace_back(read_step(folder, first_bytes)).changes.clear();
  return steps;
}

std::vector<Step> StepStore::steps() const {
  std::vector<std::pair<Nanoseconds, Step>> found;
  for (const char* part : {"/open", "/steps"}) {
    for (const std::string& folder : step_folders(folder_ + part)) {
      Step step = read_step(folder);
      if (!step.ended) look_at_changes(step);
      if (const Nanoseconds last = step.last_change(); last > 0)
        found.emplace_back(last, std::move(step));
    }
  }
  std::ranges::stable_sort(found, {}, [](const auto& each) { return each.first; });
  std::vector<Step> steps;
  steps.reserve(found.size());
  for (auto& [last, step] : found) steps.push_back(std::move(step));
  return steps;
}

}  // namespace toolgate::state

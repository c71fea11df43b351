// A memory starts with a random id. Then each text has a Heading, its label and its fingerprints.
// A counter starts with a Tally, and then has a ring of the times of its last calls.
#include "state/memory/memory_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/digest.h"
#include "base/os/disk.h"
#include "base/os/files.h"

namespace toolgate::state {
namespace {

using std::chrono::milliseconds;

constexpr std::size_t memory_id_bytes = 16;
constexpr std::chrono::days unused_memories_last{30};

struct Heading {
  static constexpr std::uint8_t sign = 0xA7;

  std::uint8_t start = sign;
  Author author = Author::model;
  std::uint16_t label_bytes = 0;
  std::uint32_t fingerprints = 0;
};

struct Tally {
  std::uint64_t calls = 0;
};

// On a whole file, apart from `flock`. It is let go by hand, since a fork may have the descriptor.
class WholeLock {
 public:
  WholeLock(const Fd& file, short type) : file_(file.get()) { set(type); }
  WholeLock(const WholeLock&) = delete;
  WholeLock& operator=(const WholeLock&) = delete;
  ~WholeLock() { set(F_UNLCK); }

 private:
  void set(short type) const {
    struct flock whole{.l_type = type};
    while (fcntl(file_, F_OFD_SETLKW, &whole) != 0 && errno == EINTR) {
    }
  }

  int file_;
};

template <typename T>
std::string_view bytes_of(std::span<const T> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

bool read_at(const Fd& file, void* into, std::size_t bytes, std::size_t at) {
  return std::cmp_equal(pread(file.get(), into, bytes, static_cast<off_t>(at)), bytes);
}

bool write_at(const Fd& file, const void* from, std::size_t bytes, std::size_t at) {
  return std::cmp_equal(pwrite(file.get(), from, bytes, static_cast<off_t>(at)), bytes);
}

std::size_t size_of(const Fd& file) {
  return static_cast<std::size_t>(lseek(file.get(), 0, SEEK_END));
}

// The random text that starts the file, which is written if it has none.
Result<std::string> random_start(const Fd& file, std::size_t bytes) {
  std::string start(bytes, '\0');
  if (read_at(file, start.data(), bytes, 0)) return start;
  const WholeLock lock(file, F_WRLCK);
  if (read_at(file, start.data(), bytes, 0)) return start;
  start = random_hex(bytes / 2);
  if (!write_at(file, start.data(), bytes, 0))
    return fail_errno("cannot write to the state folder");
  return start;
}

// So that a reader of many small texts makes few system calls.
class ChunkReader {
 public:
  ChunkReader(const Fd& file, std::size_t at) : file_(file), at_(at) {}

  bool take(void* into, std::size_t bytes) {
    const std::size_t held = std::min(bytes, rest_.size());
    rest_.copy(static_cast<char*>(into), held);
    rest_.remove_prefix(held);
    at_ += held;
    if (held == bytes) return true;
    if (!read_at(file_, static_cast<char*>(into) + held, bytes - held, at_)) return false;
    at_ += bytes - held;
    const ssize_t got = pread(file_.get(), chunk_.data(), chunk_.size(), static_cast<off_t>(at_));
    rest_ = {chunk_.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0))};
    return true;
  }
  std::size_t at() const { return at_; }

 private:
  const Fd& file_;
  std::size_t at_;
  std::string chunk_ = std::string(std::size_t{64} << 10U, '\0');
  std::string_view rest_;
};

struct OpenCounter {
  Fd file;
  Tally tally;
  std::size_t slot = 0;  // Where the oldest time is, and the next goes.
};

}  // namespace

MemoryFiles::MemoryFiles(const std::string& state_folder)
    : folder_(join_path(state_folder, "memory")) {}

Result<Fd> MemoryFiles::open_or_make(const std::string& name, int flags) const {
  const std::string path = join_path(folder_, name);
  flags |= O_RDWR | O_CLOEXEC;
  Fd file(open(path.c_str(), flags));
  if (!file && errno == ENOENT) {
    TOOLGATE_CHECK(make_private_folders(folder_));
    remove_unused();
    file = Fd(open(path.c_str(), flags | O_CREAT, 0600));
  }
  if (!file) return fail_errno("cannot open " + path);
  return file;
}

// Once a day. A counter's time of change is that at which its last call stops counting.
void MemoryFiles::remove_unused() const {
  const auto is_older = [now = std::time(nullptr)](const std::string& path, std::chrono::days age) {
    struct stat status{};
    return (stat(path.c_str(), &status) != 0 && lstat(path.c_str(), &status) != 0) ||
           std::chrono::seconds(now - status.st_mtime) > age;
  };
  const std::string swept = join_path(folder_, "swept");
  if (!is_older(swept, std::chrono::days(1))) return;
  std::ignore = write_file(swept, "");
  for (const FolderEntry& entry : disk().list(folder_).value_or(std::vector<FolderEntry>())) {
    const std::string path = join_path(folder_, entry.name);
    if (entry.name.contains('-') && is_older(path, unused_memories_last)) unlink(path.c_str());
  }
}

Result<std::string> MemoryFiles::key() const {
  const auto file = open_or_make("key");
  TOOLGATE_CHECK(file);
  return random_start(*file, fingerprint_key_bytes);
}

Result<std::string> MemoryFiles::id_of(const std::string& memory) const {
  const auto file = open_or_make(memory);
  TOOLGATE_CHECK(file);
  return random_start(*file, memory_id_bytes);
}

Result<> MemoryFiles::add(const std::string& memory, const Marks& marks) const {
  const auto file = open_or_make(memory);
  TOOLGATE_CHECK(file);
  TOOLGATE_CHECK(random_start(*file, memory_id_bytes));
  const WholeLock lock(*file, F_WRLCK);
  const std::size_t size = size_of(*file);
  if (size > max_memory_bytes) return {};  // A reader sees that.
  const std::string_view label = marks.label.substr(0, UINT16_MAX);
  const Heading heading{.author = marks.author,
                        .label_bytes = static_cast<std::uint16_t>(label.size()),
                        .fingerprints = static_cast<std::uint32_t>(marks.fingerprints.size())};
  if (write_all(file->get(), std::string(bytes_of(std::span(&heading, 1))).append(label)) &&
      write_all(file->get(), bytes_of(marks.fingerprints)))
    return {};
  const Result<> failure = fail_errno("cannot write to " + folder_);
  std::ignore = ftruncate(file->get(), static_cast<off_t>(size));
  return failure;
}

Result<> MemoryFiles::read(const std::string& memory,
                           const std::function<void(const Marks&)>& take) const {
  const std::string path = join_path(folder_, memory);
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return errno == ENOENT ? Result<>() : fail_errno("cannot open " + path);
  const WholeLock lock(file, F_RDLCK);
  const std::size_t size = size_of(file);
  if (size > max_memory_bytes)
    return fail("its memory is past the limit of {} MiB", max_memory_bytes >> 20U);
  std::string label;
  std::vector<Fingerprint> fingerprints;
  for (ChunkReader reader(file, memory_id_bytes); reader.at() < size;) {
    Heading heading;
    if (!reader.take(&heading, sizeof heading) || heading.start != Heading::sign ||
        heading.author > Author::command_output ||
        heading.fingerprints > size / sizeof(Fingerprint))
      return fail("{} is damaged", path);
    label.resize(heading.label_bytes);
    fingerprints.resize(heading.fingerprints);
    if (!reader.take(label.data(), label.size()) ||
        !reader.take(fingerprints.data(), std::span(fingerprints).size_bytes()))
      return fail("{} is cut short", path);
    take({heading.author, label, fingerprints});
  }
  return {};
}

Result<> MemoryFiles::lead(const std::string& name, const std::string& memory) const {
  const std::string path = join_path(folder_, name);
  if (disk().link_target(path) == memory) return {};
  TOOLGATE_CHECK(open_or_make(memory));
  const std::string fresh = format("{}-{}", path, random_hex(4));
  if (symlink(memory.c_str(), fresh.c_str()) != 0 || rename(fresh.c_str(), path.c_str()) != 0)
    return fail_errno("cannot write " + path);
  return {};
}

// What a killed holder leaves goes to the next one, which errs on the side of asking.
std::shared_ptr<void> MemoryFiles::hold(const std::string& memory) const {
  auto file = open_or_make(memory, O_NOFOLLOW);
  if (!file || flock(file->get(), LOCK_SH) != 0) return nullptr;
  const auto let_go = [path = join_path(folder_, memory)](Fd* held) {
    const std::unique_ptr<Fd> owned(held);
    const Fd there(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (flock(held->get(), LOCK_EX | LOCK_NB) == 0 && are_same_file(held->get(), there.get()))
      unlink(path.c_str());
  };
  return std::shared_ptr<Fd>(std::make_unique<Fd>(std::move(*file)).release(), let_go);
}

Result<Waits> MemoryFiles::count(const std::string& project, const std::string& memory,
                                 const std::vector<Counter>& counters, Counting counting) const {
  const auto turns = open_or_make("counting");
  TOOLGATE_CHECK(turns);
  const WholeLock lock(*turns, F_WRLCK);
  const auto now = duration_cast<milliseconds>(std::chrono::system_clock::now().time_since_epoch());
  Waits waits;
  std::vector<OpenCounter> opened;
  bool may_run = true;
  for (const Counter& counter : counters) {
    const Result<std::string> owner = counter.per ? Result<std::string>(project) : id_of(memory);
    TOOLGATE_CHECK(owner);
    auto file = open_or_make("count-" + sha256({*owner, "\n", counter.key}).substr(0, 32));
    TOOLGATE_CHECK(file);
    OpenCounter& open = opened.emplace_back(std::move(*file));
    if (!read_at(open.file, &open.tally, sizeof open.tally, 0)) open.tally = {};
    milliseconds oldest = now;
    open.slot = sizeof open.tally + (open.tally.calls % counter.calls * sizeof oldest);
    read_at(open.file, &oldest, sizeof oldest, open.slot);
    // The clock may have been set back.
    const milliseconds wait =
        counter.per ? *counter.per - std::chrono::abs(now - oldest) : milliseconds::max();
    const bool is_full = open.tally.calls >= counter.calls && wait.count() > 0;
    waits.push_back(is_full ? std::optional(wait) : std::nullopt);
    may_run = may_run && (!is_full || counter.may_pass);
  }
  for (std::size_t at = 0; counting == Counting::count && may_run && at < opened.size(); ++at) {
    auto& [file, tally, slot] = opened[at];
    ++tally.calls;
    if (!write_at(file, &now, sizeof now, slot) || !write_at(file, &tally, sizeof tally, 0))
      return fail_errno("cannot write to " + folder_);
    const timespec end{(now + counters[at].per.value_or(milliseconds())).count() / 1000};
    futimens(file.get(), std::array{end, end}.data());
  }
  return waits;
}

}  // namespace toolgate::state

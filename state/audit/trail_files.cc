#include "state/audit/trail_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json.h"
#include "base/log.h"
#include "base/os/files.h"
#include "base/text.h"
#include "state/audit/chain.h"
#include "state/audit/retention.h"
#include "state/audit/shared_trail.h"
#include "state/audit/syncing.h"

namespace toolgate::state {

namespace {

class TrailFiles final : public Trail {
 public:
  TrailFiles(std::string folder, TrailOwner owner)
      : folder_(std::move(folder)), owner_(std::move(owner)) {
    tasks_.start(write_when_awaited());
  }

  Result<Slot> begin_call(std::int64_t number) override {
    if (unwritten_.empty() && was_deleted()) file_ = Fd();
    TOOLGATE_CHECK(have_file());
    return Slot{owner_.spans_processes ? last_shared_call_ + 1 : number,
                !std::exchange(file_has_call_, true)};
  }

  Result<> add(std::string_view record) override {
    TOOLGATE_CHECK(have_file());
    chain_.seal(record, unwritten_);
    return {};
  }

  Future<Result<>> written() override {
    Future<Result<>> outcome = awaited_writes_.emplace_back();
    // A shared file is locked, and must not stay so while other tasks run.
    if (owner_.spans_processes) std::ignore = write_now();
    write_is_awaited_.notify();
    return outcome;
  }

  Result<> write_now() override {
    Result<> outcome;
    if (write_all(file_.get(), unwritten_)) {
      file_bytes_ += unwritten_.size();
      if (!unwritten_.empty()) sync_soon(path_, chain_.last_hash());
    } else {
      outcome = fail_errno(format("cannot write to {}", folder_));
      take_back_write();
    }
    if (owner_.spans_processes) file_ = Fd();
    unwritten_.clear();
    for (const Future<Result<>>& awaited : awaited_writes_) awaited.resolve(outcome);
    awaited_writes_.clear();
    return outcome;
  }

 private:
  Task<> write_when_awaited() {
    while (true) {
      co_await write_is_awaited_.changed();
      std::ignore = write_now();
    }
  }

  // Asking for its times too would make the kernel journal new ones on each write.
  bool was_deleted() const {
    struct statx status{};
    return statx(file_.get(), "", AT_EMPTY_PATH, STATX_NLINK, &status) == 0 &&
           status.stx_nlink == 0;
  }

  // Files are removed whole, so each is a small part of the trail.
  std::size_t file_limit() const {
    return std::min<std::uint64_t>(owner_.size_limit() / 16, std::size_t{16} << 20U);
  }

  Result<> have_file() {
    if (owner_.spans_processes) return file_ ? Result<>() : lock_shared_file();
    if (file_ && file_bytes_ + unwritten_.size() < file_limit()) return {};
    log_failure("audit trail", write_now());
    return open_next_file();
  }

  // None of its calls runs, so none may stand as started.
  void take_back_write() {
    const bool is_cut =
        !owner_.spans_processes && ftruncate(file_.get(), static_cast<off_t>(file_bytes_)) == 0;
    // An empty file is used again, or a full disk would get a new one for each call.
    if (is_cut && file_bytes_ == 0) {
      chain_ = Chain();
      file_has_call_ = false;
    } else {
      file_ = Fd();  // The chain has gone past its end.
    }
  }

  Result<> open_next_file() {
    TOOLGATE_CHECK(make_private_folders(folder_));
    log_failure("audit trail", keep_within(folder_, owner_.size_limit()));
    path_ =
        format("{}/{}-{}.jsonl", folder_, replace_all(audit_timestamp(), ":", ""), owner_.session);
    file_ = Fd(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600));
    if (!file_) return fail_errno(format("cannot create {}", path_));
    flock(file_.get(), LOCK_SH | LOCK_NB);
    file_bytes_ = 0;
    file_has_call_ = false;
    chain_ = Chain();
    return {};
  }

  // Its name has no time of day, so that each process finds it without listing the folder.
  Result<> lock_shared_file() {
    TOOLGATE_CHECK(make_private_folders(folder_));
    const std::string_view today =
        audit_timestamp().substr(0, std::string_view("YYYY-MM-DD").size());
    auto shared =
        lock_shared_trail(format("{}/{}-{}", folder_, today, owner_.session), file_limit());
    TOOLGATE_CHECK(shared);
    file_ = std::move(shared->file);
    path_ = std::move(shared->path);
    file_has_call_ = !shared->last_line.empty();
    if (!file_has_call_) log_failure("audit trail", keep_within(folder_, owner_.size_limit()));
    chain_ = Chain();
    chain_.verify(shared->last_line);
    last_shared_call_ =
        Json::parse(shared->last_line).value_or(Json())["call"].integer().value_or(0);
    return {};
  }

  std::string folder_;
  TrailOwner owner_;
  std::string path_;
  Fd file_;
  std::size_t file_bytes_ = 0;
  bool file_has_call_ = false;
  std::int64_t last_shared_call_ = 0;
  Chain chain_;
  std::string unwritten_;
  std::vector<Future<Result<>>> awaited_writes_;
  Condition write_is_awaited_;
  TaskSet tasks_;
};

}  // namespace

std::unique_ptr<Trail> open_trail_files(const std::string& state_folder, TrailOwner owner) {
  return std::make_unique<TrailFiles>(audit_folder(state_folder), std::move(owner));
}

}  // namespace toolgate::state

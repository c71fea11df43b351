#include "gate/record/audit_log.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>
#include <tuple>
#include <utility>

#include "base/async/event_loop.h"
#include "base/log.h"
#include "base/os/files.h"
#include "base/text.h"
#include "gate/record/circumstances.h"
#include "gate/record/redaction.h"
#include "state/audit/audit_reader.h"
#include "state/audit/retention.h"
#include "state/audit/shared_trail.h"
#include "state/audit/syncing.h"

namespace toolgate {
namespace {

constexpr std::array<std::string_view, 7> outcome_names{"started",  "ok",        "error", "refused",
                                                        "withheld", "cancelled", "passed"};

void log_failure(const Result<>& written) {
  if (!written) log_line(format("audit trail: {}", written.error().message));
}

}  // namespace

AuditLog::AuditLog(const std::string& state_folder, SessionInfo session, const Secrets& secrets,
                   std::function<std::uint64_t()> size_limit)
    : folder_(audit_folder(state_folder)),
      session_(std::move(session)),
      secrets_(secrets),
      size_limit_(std::move(size_limit)) {
  tasks_.start(write_when_awaited());
}

JsonObject AuditLog::open_record(std::int64_t call) const {
  JsonObject record;
  record.integer("v", audit_format_version).string("time", audit_timestamp());
  record.string("session", session_.id).integer("call", call);
  return record;
}

std::string AuditLog::close_record(JsonObject record, CallOutcome outcome,
                                   std::string_view detail) const {
  record.string("outcome", outcome_names.at(std::to_underlying(outcome)));
  if (!detail.empty()) record.string("detail", detail);
  return record.take();
}

void AuditLog::end_after_reply(Ending ending) {
  endings_.push_back(std::move(ending));
  if (endings_.size() == 1) tasks_.start(write_endings_when_idle());
}

Task<> AuditLog::write_endings_when_idle() {
  co_await idle();
  write_endings();
}

void AuditLog::write_endings() {
  for (const Ending& ending : endings_) {
    log_failure(add(close_record(open_record(ending.call), ending.outcome, ending.detail)));
  }
  endings_.clear();
  log_failure(write());
}

// Asking for its times too would make the kernel journal new ones on each write.
bool AuditLog::was_deleted() const {
  struct statx status{};
  return statx(file_.get(), "", AT_EMPTY_PATH, STATX_NLINK, &status) == 0 && status.stx_nlink == 0;
}

// Files are removed whole, so each is a small part of the trail.
std::size_t AuditLog::file_limit() const {
  return std::min<std::uint64_t>(size_limit_() / 16, std::size_t{16} << 20U);
}

Result<> AuditLog::have_file() {
  if (session_.spans_processes) return file_ ? Result<>() : lock_shared_file();
  if (file_ && file_bytes_ + unwritten_.size() < file_limit()) return {};
  log_failure(write());
  return open_next_file();
}

Result<> AuditLog::add(std::string_view record) {
  TOOLGATE_CHECK(have_file());
  chain_.seal(record, unwritten_);
  return {};
}

Future<Result<>> AuditLog::written() {
  Future<Result<>> outcome = awaited_writes_.emplace_back();
  // A shared file is locked, and must not stay so while other tasks run.
  if (session_.spans_processes) std::ignore = write();
  write_is_awaited_.notify();
  return outcome;
}

Task<> AuditLog::write_when_awaited() {
  while (true) {
    co_await write_is_awaited_.changed();
    std::ignore = write();
  }
}

Result<> AuditLog::write() {
  Result<> outcome;
  if (write_all(file_.get(), unwritten_)) {
    file_bytes_ += unwritten_.size();
    if (!unwritten_.empty()) sync_soon(path_);
  } else {
    outcome = fail_errno(format("cannot write to {}", folder_));
    take_back_write();
  }
  if (session_.spans_processes) file_ = Fd();
  unwritten_.clear();
  for (const Future<Result<>>& awaited : awaited_writes_) awaited.resolve(outcome);
  awaited_writes_.clear();
  return outcome;
}

// None of its calls runs, so none may stand as started.
void AuditLog::take_back_write() {
  const bool is_cut =
      !session_.spans_processes && ftruncate(file_.get(), static_cast<off_t>(file_bytes_)) == 0;
  // An empty file is used again, or a full disk would get a new one for each call.
  if (is_cut && file_bytes_ == 0) {
    chain_ = Chain();
    file_has_launch_ = false;
  } else {
    file_ = Fd();  // The chain has gone past its end.
  }
}

Result<> AuditLog::open_next_file() {
  TOOLGATE_CHECK(make_private_folders(folder_));
  log_failure(keep_within(folder_, size_limit_()));
  const std::string name =
      format("{}-{}.jsonl", replace_all(audit_timestamp(), ":", ""), session_.id);
  path_ = join_path(folder_, name);
  file_ = Fd(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600));
  if (!file_) return fail_errno(format("cannot create {}", path_));
  flock(file_.get(), LOCK_SH | LOCK_NB);
  file_bytes_ = 0;
  file_has_launch_ = false;
  chain_ = Chain();
  return {};
}

// Its name has no time of day, so that each process finds it without listing the folder.
Result<> AuditLog::lock_shared_file() {
  TOOLGATE_CHECK(make_private_folders(folder_));
  const std::string_view today = audit_timestamp().substr(0, std::string_view("YYYY-MM-DD").size());
  auto trail = lock_shared_trail(format("{}/{}-{}", folder_, today, session_.id), file_limit());
  TOOLGATE_CHECK(trail);
  file_ = std::move(trail->file);
  path_ = std::move(trail->path);
  file_has_launch_ = !trail->last_line.empty();
  if (!file_has_launch_) log_failure(keep_within(folder_, size_limit_()));
  chain_ = Chain();
  chain_.verify(trail->last_line);
  calls_ = Json::parse(trail->last_line).value_or(Json())["call"].integer().value_or(0);
  return {};
}

AuditEntry::AuditEntry(AuditLog& log, const Call& call, const Decision& decision,
                       const std::string& approval)
    : log_(log), call_(call), decision_(decision), approval_(approval), number_(++log.calls_) {}

AuditEntry::~AuditEntry() {
  if (!ended_) end(CallOutcome::cancelled);
}

Task<Refusable<>> AuditEntry::start(CallOutcome outcome) {
  Result<> written = add_call(outcome, {});
  started_ = written.has_value();
  if (started_) written = co_await log_.written();
  started_ = written.has_value();
  ended_ = started_ && outcome == CallOutcome::passed;
  if (started_) co_return Refusable<>();
  co_return std::unexpected(Refusal{format(
      "toolgate refused {}: no call runs without a record in the audit trail, and {}. The user "
      "has to fix that first.",
      call_.identity.text(), written.error().message)});
}

void AuditEntry::end(CallOutcome outcome, std::string_view detail) {
  ended_ = true;
  std::string kept =
      detail.empty() ? "" : Redaction(log_.secrets_, decision_, call_.arguments()).detail(detail);
  if (started_) {
    log_.end_after_reply({.call = number_, .outcome = outcome, .detail = std::move(kept)});
  } else {
    log_failure(add_call(outcome, kept));
    log_failure(log_.write());
  }
}

Result<> AuditEntry::add_call(CallOutcome outcome, std::string_view detail) {
  if (log_.unwritten_.empty() && log_.was_deleted()) log_.file_ = Fd();
  TOOLGATE_CHECK(log_.have_file());
  const SessionInfo& session = log_.session_;
  if (session.spans_processes) number_ = log_.calls_ + 1;
  JsonObject record = log_.open_record(number_);
  record.raw("agent", session.agent.empty() ? "null" : json_quote(session.agent));
  record.string("project", session.project).string("identity", call_.identity.text());
  const Redaction kept(log_.secrets_, decision_, call_.arguments());
  record.raw("arguments", kept.arguments());
  if (!call_.folder.empty()) record.string("folder", call_.folder);
  record.string("verdict", name_of(decision_.verdict));
  record.raw("effects", kept.effects());
  if (!approval_.empty()) record.string("approval", approval_);
  if (const std::string folders = deleted_folders_json(decision_, log_.secrets_); !folders.empty())
    record.raw("folders", folders);
  if (!std::exchange(log_.file_has_launch_, true) && !log_.launch_.empty())
    record.raw("launch", log_.launch_);
  return log_.add(log_.close_record(std::move(record), outcome, detail));
}

}  // namespace toolgate

// Writes one session's audit trail: a record before each call runs, and one after.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/async/future.h"
#include "base/os/fd.h"
#include "base/result.h"
#include "base/secrets.h"
#include "gate/call/call.h"
#include "gate/call/session_info.h"
#include "ruleset/decision.h"
#include "state/audit/chain.h"

namespace toolgate {

enum class CallOutcome : std::uint8_t { started, ok, error, refused, withheld, cancelled, passed };

class AuditLog {
 public:
  AuditLog(const std::string& state_folder, SessionInfo session, const Secrets& secrets,
           std::function<std::uint64_t()> size_limit);
  ~AuditLog() { write_endings(); }

  // Takes `launch_json`. It goes with the first call of each file, since files are removed singly.
  void set_launch(std::string launch) { launch_ = std::move(launch); }

 private:
  friend class AuditEntry;

  struct Ending {
    std::int64_t call = 0;
    CallOutcome outcome = CallOutcome::ok;
    std::string detail;
  };

  JsonObject open_record(std::int64_t call) const;
  std::string close_record(JsonObject record, CallOutcome outcome, std::string_view detail) const;

  // The record of a call's end need not hold up its reply.
  void end_after_reply(Ending ending);
  Task<> write_endings_when_idle();
  void write_endings();

  // The records of calls that came together go to the file in one write.
  Result<> add(std::string_view record);
  Future<Result<>> written();
  Task<> write_when_awaited();
  Result<> write();
  void take_back_write();

  bool was_deleted() const;
  std::size_t file_limit() const;
  Result<> have_file();
  Result<> open_next_file();
  Result<> lock_shared_file();

  std::string folder_;
  SessionInfo session_;
  const Secrets& secrets_;
  std::function<std::uint64_t()> size_limit_;  // Of the whole trail, as the policy has it now.
  std::string path_;
  std::int64_t calls_ = 0;
  Fd file_;
  std::size_t file_bytes_ = 0;
  Chain chain_;
  std::string launch_;
  bool file_has_launch_ = false;
  std::string unwritten_;
  std::vector<Future<Result<>>> awaited_writes_;
  Condition write_is_awaited_;
  std::vector<Ending> endings_;
  TaskSet tasks_;
};

// The records of one call. If it is destroyed before `end`, the call was cancelled. It reads the
// call, the decision and the approval as they are when it writes.
class AuditEntry {
 public:
  AuditEntry(AuditLog& log, const Call& call, const Decision& decision,
             const std::string& approval);
  AuditEntry(const AuditEntry&) = delete;
  AuditEntry& operator=(const AuditEntry&) = delete;
  ~AuditEntry();

  // If this fails, the call must not run. One that is `passed` to its maker has no further record.
  Task<Refusable<>> start(CallOutcome outcome = CallOutcome::started);
  void end(CallOutcome outcome, std::string_view detail = {});

 private:
  Result<> add_call(CallOutcome outcome, std::string_view detail);

  AuditLog& log_;
  const Call& call_;
  const Decision& decision_;
  const std::string& approval_;
  std::int64_t number_;
  bool started_ = false;
  bool ended_ = false;
};

}  // namespace toolgate

// Words one session's audit records: one before each call runs, and one after.
#pragma once

#include <memory>

#include "base/secrets.h"
#include "gate/call/call.h"
#include "gate/call/session_info.h"
#include "gate/record/circumstances.h"
#include "state/audit/trail.h"

namespace toolgate::gate {

enum class CallOutcome : std::uint8_t { started, ok, error, refused, withheld, cancelled, passed };

// How a call's ask was answered.
struct Approval {
  enum class By : std::uint8_t { nobody, person, grant, agent };

  By by = By::nobody;
  std::string choice;  // The person's.
  std::string name;    // Theirs, where it is known.
};

struct Judgement {
  Decision decision;
  DeletedFolders folders;
  Approval approval;
  FlowCheck flow = FlowCheck::off;  // What its targets were checked by.
};

class AuditLog {
 public:
  // `launch` goes with the first call of each part of the trail, since parts are removed singly.
  AuditLog(std::unique_ptr<state::Trail> trail, const SessionInfo& session, const Secrets& secrets,
           std::string launch)
      : trail_(std::move(trail)),
        session_(session),
        secrets_(secrets),
        launch_(std::move(launch)) {}
  ~AuditLog() { write_endings(); }

 private:
  friend class AuditEntry;

  struct Ending {
    std::int64_t call = 0;
    CallOutcome outcome = CallOutcome::ok;
    std::string detail;
  };

  JsonObject open_record(std::int64_t call) const;
  // The record of a call's end need not hold up its reply.
  Task<> write_endings_when_idle();
  void write_endings();

  std::unique_ptr<state::Trail> trail_;
  const SessionInfo& session_;
  const Secrets& secrets_;
  std::string launch_;
  std::int64_t calls_ = 0;
  std::vector<Ending> endings_;
  TaskSet tasks_;
};

// The records of one call. If it is destroyed before `end`, the call was cancelled. It reads the
// call and the judgement as they are when it writes.
class AuditEntry {
 public:
  AuditEntry(AuditLog& log, const Call& call, const Judgement& judgement)
      : log_(log), call_(call), judgement_(judgement), number_(++log.calls_) {}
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
  const Judgement& judgement_;
  std::int64_t number_;
  bool started_ = false;
  bool ended_ = false;
};

}  // namespace toolgate::gate

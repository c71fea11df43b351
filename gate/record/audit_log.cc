#include "gate/record/audit_log.h"

#include "base/log.h"
#include "base/named.h"
#include "base/telemetry/metrics.h"
#include "gate/call/refusals.h"
#include "gate/record/redaction.h"
#include "state/audit/audit_reader.h"
#include "state/audit/chain.h"

namespace toolgate::gate {

namespace {

constexpr Names<CallOutcome, 7> outcome_names{"started",  "ok",        "error", "refused",
                                              "withheld", "cancelled", "passed"};
constexpr Names<Approval::By, 4> approver_names{"", "", "grant", "agent"};

std::string close_record(JsonObject record, CallOutcome outcome, std::string_view detail) {
  record.string("outcome", outcome_names[outcome]);
  if (!detail.empty()) record.string("detail", detail);
  return record.take();
}

}  // namespace

JsonObject AuditLog::open_record(std::int64_t call) const {
  JsonObject record;
  record.integer("v", state::audit_format_version).string("time", state::audit_timestamp());
  record.string("session", session_.id).integer("call", call);
  return record;
}

Task<> AuditLog::write_endings_when_idle() {
  co_await idle();
  write_endings();
}

void AuditLog::write_endings() {
  for (const auto& [call, outcome, detail] : endings_)
    log_failure("audit trail", trail_->add(close_record(open_record(call), outcome, detail)));
  endings_.clear();
  log_failure("audit trail", trail_->write_now());
}

AuditEntry::~AuditEntry() {
  if (!ended_) end(CallOutcome::cancelled);
}

Task<Refusable<>> AuditEntry::start(CallOutcome outcome) {
  Result<> written = add_call(outcome, {});
  started_ = written.has_value();
  if (started_) written = co_await log_.trail_->written();
  started_ = written.has_value();
  ended_ = started_ && outcome == CallOutcome::passed;
  if (started_) co_return Refusable<>();
  co_return std::unexpected(Refusal{format(
      "toolgate refused {}: no call runs without a record in the audit trail, and {}. {}",
      call_.identity.text(), written.error().message, who_has_to_fix(log_.session_.person))});
}

void AuditEntry::end(CallOutcome outcome, std::string_view detail) {
  ended_ = true;
  metrics().count_call(name_of(judgement_.decision.verdict), outcome_names[outcome]);
  std::string kept =
      detail.empty()
          ? ""
          : Redaction(log_.secrets_, judgement_.decision, call_.arguments()).detail(detail);
  if (started_) {
    log_.endings_.push_back({.call = number_, .outcome = outcome, .detail = std::move(kept)});
    if (log_.endings_.size() == 1) log_.tasks_.start(log_.write_endings_when_idle());
  } else {
    log_failure("audit trail", add_call(outcome, kept));
    log_failure("audit trail", log_.trail_->write_now());
  }
}

Result<> AuditEntry::add_call(CallOutcome outcome, std::string_view detail) {
  const auto slot = log_.trail_->begin_call(number_);
  TOOLGATE_CHECK(slot);
  const SessionInfo& session = log_.session_;
  const auto& [decision, folders, approval, flow] = judgement_;
  const Redaction kept(log_.secrets_, decision, call_.arguments());
  JsonObject record = log_.open_record(number_ = slot->call);
  record.raw("agent", session.agent.empty() ? "null" : json_quote(session.agent));
  if (const Person& person = session.person; !person.name.empty())
    record.string("user", person.name).raw("groups", json_string_array(person.groups));
  record.string("project", session.project).string("identity", call_.identity.text());
  record.raw("arguments", kept.arguments());
  if (const std::string folder = call_.folder(); !folder.empty()) record.string("folder", folder);
  if (const auto* hook = std::get_if<FromAgentHook>(&call_.origin); hook && hook->hold.is_sandboxed)
    record.boolean("sandboxed", true);
  record.string("verdict", name_of(decision.verdict)).raw("effects", kept.effects());
  if (approval.by != Approval::By::nobody) {
    record.string("approval", approval.choice.empty() ? approver_names[approval.by]
                                                      : std::string_view(approval.choice));
  }
  if (!approval.name.empty()) record.string("approver", approval.name);
  if (flow != FlowCheck::off) record.string("flow", flow_check_names[flow]);
  if (!folders.empty()) record.raw("folders", folders_json(folders, log_.secrets_));
  if (slot->starts_part) record.raw("launch", log_.launch_);
  return log_.trail_->add(close_record(std::move(record), outcome, detail));
}

}  // namespace toolgate::gate

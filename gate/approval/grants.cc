#include "gate/approval/grants.h"

#include <algorithm>

#include "base/async/workers.h"
#include "base/log.h"
#include "base/os/files.h"

namespace toolgate::gate {

Grants::Grants(const Gate& gate, const SessionInfo& session, const KnownTools& tools)
    : gate_(gate), tools_(tools), owner_{gate.workspace().project.key, gate.person().name} {
  if (!session.terms.shared_id.empty())
    owner_.session = json_string_array({session.project, session.agent, session.terms.shared_id});
}

void Grants::remember(const Offer& offer) {
  if (offer.lifetime == Lifetime::always) {
    writing_.start(keep_for_project(offer.grants));
  } else {
    keep_for_session(offer.grants);
  }
}

Task<> Grants::keep_for_project(std::vector<Grant> grants) {
  const state::Project& project = gate_.workspace().project;
  // Kept relative to the project, so that they hold in each of its worktrees.
  std::vector<Grant> portable = grants;
  for (Grant& grant : portable) {
    if (is_path(grant.kind)) grant.target = relative_path(grant.target, project.root);
  }
  ++own_writes_;
  const auto adding =
      off_loop(Chore::store, [&store = gate_.stores().grants,
                              owner = state::GrantOwner{owner_.project, owner_.person},
                              portable] { return store.add_grants(owner, portable); });
  const Result<> added = co_await adding;
  log_failure("this answer lasts only for the session", added);
  if (!added) keep_for_session(grants);
}

void Grants::keep_for_session(const std::vector<Grant>& grants) {
  of_session_.insert(of_session_.end(), grants.begin(), grants.end());
  if (owner_.session.empty()) return;
  ++own_writes_;
  start_chore(Chore::store, [&store = gate_.stores().grants, owner = owner_, grants] {
    log_failure("this answer lasts only for this call", store.add_grants(owner, grants));
  });
}

Task<> Grants::catch_up() {
  if (read_at_ == version()) co_return;
  if (reading_.empty()) reading_.start(read());
  co_await was_read_.changed();
}

// After a failure there are none, and the next call tries again.
Task<> Grants::read() {
  const state::Project& project = gate_.workspace().project;
  Result<std::vector<state::StoredGrant>> rows;
  std::uint64_t asked_at = 0;
  do {
    asked_at = version();
    const auto reading = off_loop(Chore::store, [&store = gate_.stores().grants, owner = owner_] {
      return store.grants(owner);
    });
    rows = co_await reading;
  } while (rows && asked_at != version());
  stored_.clear();
  was_read_.notify();
  if (!rows) {
    log_line("earlier answers are ignored: " + rows.error().message);
    co_return;
  }
  read_at_ = asked_at;
  for (state::StoredGrant& row : *rows) {
    Grant& grant = stored_.emplace_back(std::move(row.grant));
    if (is_path(grant.kind))
      grant.target = grant.target == "." ? project.root : join_path(project.root, grant.target);
  }
}

std::vector<JudgedEffect> Grants::ungranted(const Call& call, const Decision& decision) const {
  std::vector<JudgedEffect> open;
  for (const JudgedEffect& effect : decision.effects) {
    if (effect.verdict != Verdict::ask) continue;
    const auto answers = [&](const Grant& grant) {
      return grant.server == call.server && covers(grant, effect) &&
             grant.binding == tools_.binding(grant.server, grant.identity);
    };
    if (std::ranges::none_of(of_session_, answers) && std::ranges::none_of(stored_, answers))
      open.push_back(effect);
  }
  return open;
}

}  // namespace toolgate::gate

#include "gate/approval/grants.h"

#include <algorithm>

#include "base/log.h"
#include "base/os/files.h"

namespace toolgate {

void Grants::store_session_as(const std::string& id) {
  session_key_ = json_string_array({workspace_.project.root, workspace_.options.agent, id});
  store_changed();
}

void Grants::remember(const Offer& offer) {
  if (offer.lifetime == Lifetime::always) {
    // Kept relative to the project, so that they hold in each of its worktrees.
    std::vector<Grant> portable = offer.grants;
    for (Grant& grant : portable) {
      if (is_path(grant.kind)) grant.target = relative_path(grant.target, workspace_.project.root);
    }
    const auto added = workspace_.store.add_grants(workspace_.project.key, portable);
    store_changed();
    if (added) return;
    log_line(format("this answer lasts only for the session: {}", added.error().message));
  }
  of_session_.insert(of_session_.end(), offer.grants.begin(), offer.grants.end());
  if (session_key_.empty()) return;
  if (const auto added = workspace_.store.add_session_grants(session_key_, offer.grants); !added)
    log_line(format("this answer lasts only for this call: {}", added.error().message));
}

std::vector<JudgedEffect> Grants::ungranted(const Call& call, const Decision& decision) {
  std::vector<JudgedEffect> open;
  for (const JudgedEffect& effect : decision.effects) {
    if (effect.verdict != Verdict::ask) continue;
    const auto answers = [&](const Grant& grant) {
      return grant.server == call.server && covers(grant, effect) &&
             grant.binding == tools_.binding(grant.server, grant.identity);
    };
    if (std::ranges::none_of(of_session_, answers) && std::ranges::none_of(stored(), answers)) {
      open.push_back(effect);
    }
  }
  return open;
}

const std::vector<Grant>& Grants::stored() {
  if (stored_) return *stored_;
  std::vector<Grant>& loaded = stored_.emplace();
  auto rows = workspace_.store.grants(workspace_.project.key, session_key_);
  if (!rows) {
    log_line(format("earlier answers are ignored: {}", rows.error().message));
    return loaded;
  }
  const std::string& root = workspace_.project.root;
  for (StoredGrant& row : *rows) {
    Grant& grant = loaded.emplace_back(std::move(row.grant));
    if (is_path(grant.kind))
      grant.target = grant.target == "." ? root : join_path(root, grant.target);
  }
  return loaded;
}

}  // namespace toolgate

// The prompt board in a team's store. A prompt is a row, so it outlasts the replica that posted it.
//
// The statements run on the loop. Each is as short as a record's, and while the store stalls no
// call could run anyway.
#pragma once

#include "state/postgres/link.h"
#include "state/prompts/prompt_board.h"

namespace toolgate::state {

// The lock that each `approve --store` shares.
inline constexpr std::string_view approver_lock = "approver";

std::unique_ptr<PromptBoard> open_team_board(const PgPool& pool, PgLink& link, std::string replica,
                                             BoardOwner owner);
std::unique_ptr<Approver> open_team_approver(const PgPool& pool, PgLink& link,
                                             Approver::Listener listener);

}  // namespace toolgate::state

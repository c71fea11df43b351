// Marks that a result shows in place of a file's real text, and that must never replace it.
#pragma once

#include <optional>
#include <string>

#include "base/secrets.h"
#include "gate/call/call.h"
#include "rpc/reply.h"

namespace toolgate::gate {

inline constexpr std::size_t shown_line_bytes = 2000;
inline constexpr std::string_view line_cut_mark = "… [line cut: ";

// Masks the secrets in a reply. A result that may show a file then says so.
void mask_reply(rpc::Reply& reply, const Decision& decision, const Secrets& secrets);

// For a call that would write such a mark to a file that holds what the mark stands for.
std::optional<Refusal> would_save_stand_in(const Call& call, const Decision& decision,
                                           const Secrets& secrets, const std::string& project);

}  // namespace toolgate::gate

// The keys, words and tool identities that fit where the cursor is.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "lsp/draft_context.h"

namespace toolgate::lsp {

// A list of LSP's CompletionItem, as JSON. `cursor` counts bytes.
std::string complete_policy(std::string_view text, std::size_t cursor, const DraftContext& context);

}  // namespace toolgate::lsp

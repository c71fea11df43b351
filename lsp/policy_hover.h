// Says in words what the key or pattern under the cursor means.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "lsp/draft_context.h"

namespace toolgate::lsp {

// LSP's Hover, or null, as JSON. `cursor` counts bytes.
std::string hover_in_policy(std::string_view text, std::size_t cursor, const DraftContext& context);

}  // namespace toolgate::lsp

// A prompt as a message with buttons, which every editor can show.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "state/prompts/approver.h"

namespace toolgate::lsp {

inline constexpr std::string_view show_all_action = "Show all";

// Some editors render a message as Markdown or HTML. The one character that would start a link's
// target, a tag or an entity becomes an escape such as \x3C.
std::string without_markup(std::string_view text);

// The params of window/showMessageRequest.
std::string plain_message_params(const state::PostedPrompt& prompt, const std::string& heading);

// Empty for a title that was not on offer.
std::optional<std::string> choice_of_action(const state::PostedPrompt& prompt,
                                            std::string_view title);

}  // namespace toolgate::lsp

// Lays a prompt out in rows that fit a terminal, and gives each of its choices a key.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "state/prompts/approver.h"

namespace toolgate::cli {

// `line` must be safe to show. Rows after the first start with a mark, so that the rest of a value
// cannot pass for a line of the prompt.
std::vector<std::string> wrapped_rows(std::string_view line, std::size_t columns);

// With a coloured diff.
std::vector<std::string> prompt_rows(const state::PostedPrompt& prompt, bool is_whole,
                                     std::size_t columns);

// One for each choice: a letter for the usual ones, and digits for the rest.
std::string choice_keys(const state::PostedPrompt& prompt);

// As many of the hints on each row as fit.
std::vector<std::string> hint_rows(const std::vector<std::string>& hints, std::size_t columns);

}  // namespace toolgate::cli

// Tells the words that start a program, such as `npx -y package`, from those that it is given.
#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace toolgate::inline ruleset {

// How many words there are up to and including the program, package or script that really runs.
std::size_t launching_words(std::span<const std::string> command);

}  // namespace toolgate::inline ruleset

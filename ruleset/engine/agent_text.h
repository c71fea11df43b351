// How the agents read the text that a model gives them, before they act on it.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace toolgate {

// As JavaScript splits: at Unicode's spaces too.
std::vector<std::string_view> words_between_spaces(std::string_view text);

// Gemini CLI takes a leading `bash -c` or the like off a line, and runs all the rest as a line.
// These are the lines that it may run, beyond what a shell would make of `line`. An empty one
// cannot be told.
std::vector<std::optional<std::string>> lines_behind_wrappers(std::string_view line);

// The paths after an `@` in a prompt, whose files the agent attaches.
std::set<std::string> opencode_mentions(std::string_view prompt);
std::set<std::string> claude_mentions(std::string_view prompt);

}  // namespace toolgate

// A rule of an agent's may be about a line's text and not about one command's words, such as
// `curl * | sh`. In a policy that is a [[rule]] on the `command` of each shell tool.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace toolgate::agents {

std::vector<std::string> shell_tool_patterns();

// Matches each line that has the wildcard's text from the start of a word to the end of one.
std::string regex_of_command_text(std::string_view wildcard);

// The way back: wildcards that match all lines that a rule's condition does, given as `describe`
// gives it. None unless it is a regex on `command` alone.
std::vector<std::string> command_texts_of(std::string_view condition);

std::string escape_regex(std::string_view text);

}  // namespace toolgate::agents

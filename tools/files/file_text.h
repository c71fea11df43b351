// The text of a file as a model sees it, and the line endings that it does not see.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/text.h"
#include "gate/pipeline/stand_ins.h"

namespace toolgate::tools {

// The text, with a last line that says so if JSON cannot carry all of its bytes.
std::string noting_lost_bytes(std::string text);

std::string_view without_bom(std::string_view text);
std::size_t count_line_feeds(std::string_view text);

// Takes the first line off `text`, and returns it with its ending.
std::string_view take_whole_line(std::string_view& text);
std::string_view without_ending(std::string_view line);

// What a file that starts so is, as in "a binary file". Empty for text that the tools can handle.
std::string_view foreign_format(std::string_view start);

// `start` is the line, or at least one byte more of it than is shown. `length` is that of all of
// it.
std::string numbered_line(std::size_t number, std::string_view start, std::size_t length);

bool mostly_crlf(std::string_view text);

// Gives each line of `fresh` that ends in a bare line feed the ending which that line has in
// `old`. A line that is new ends in CRLF if `crlf` is set.
std::string with_endings_of(std::string_view old, std::string_view fresh, bool crlf);

}  // namespace toolgate::tools

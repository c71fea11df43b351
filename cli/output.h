// What commands print. Results go to standard output, all else to standard error, and colour only
// to a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace toolgate::cli {

// Both add the line feed.
void print(std::string_view line);
void warn(std::string_view message);

// Text from a tool: unchanged into a pipe, and made safe for a terminal.
void print_untrusted(std::string_view text);

enum class Colour : std::uint8_t { none, red, green, yellow };

std::string coloured(std::string_view text, Colour colour);

// For words such as "allow" and "deny".
Colour colour_of(std::string_view word);

// In aligned columns, safe to show, with known words in colour.
void print_table(const std::vector<std::vector<std::string>>& rows, std::string_view indent = "");

// A blank line, a title and indented lines; nothing if there are no lines.
void print_section(std::string_view title, const std::vector<std::string>& lines);

void print_diff(std::string_view before, std::string_view after);

}  // namespace toolgate::cli

// Makes the results of tools/call.
#pragma once

#include <string>
#include <string_view>

namespace toolgate::mcp {

// Each holds one text.
std::string tool_text(std::string_view text);
std::string tool_error(std::string_view text);
// Any such result, with one more text at its end.
std::string with_text(const std::string& result, std::string_view text);

}  // namespace toolgate::mcp

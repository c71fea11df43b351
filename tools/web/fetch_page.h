// The part of `fetch` that runs in the sandbox: one request, and its body as text.
#pragma once

#include <string>

#include "base/async/task.h"

namespace toolgate::tools {

// The name of the command that the gate starts itself under.
inline constexpr std::string_view fetch_page_command = "fetch-page";

// Takes the tool's arguments. Returns {"redirect": URL}, {"text": …} or {"error": …}.
Task<std::string> fetch_page(std::string arguments);

}  // namespace toolgate::tools

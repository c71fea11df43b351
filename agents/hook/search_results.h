// Takes what some files hold out of the text that an agent's search gives its model.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace toolgate::agents {

// `is_closed` gets each part of a line that may be a file's name.
std::string without_closed_files(std::string_view text,
                                 const std::function<bool(std::string_view name)>& is_closed);

}  // namespace toolgate::agents

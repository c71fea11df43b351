// The URIs by which an editor names files.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"

namespace toolgate::lsp {

// Empty unless the value is a `file:` URI.
std::optional<std::string> path_of_uri(Json uri);
std::string uri_of_path(std::string_view path);

}  // namespace toolgate::lsp

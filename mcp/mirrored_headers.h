// The headers that repeat parts of a stateless request, for what stands between client and server.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "base/net/http.h"

namespace toolgate::mcp {

inline constexpr std::string_view version_header = "MCP-Protocol-Version";
inline constexpr std::string_view session_header = "Mcp-Session-Id";

// An argument that its schema marks with `x-mcp-header`.
struct MirroredArgument {
  std::string header;
  std::vector<std::string> path;
};
using MirroredArguments = std::vector<MirroredArgument>;

// An error if a mark is invalid, which makes the whole tool so.
Result<MirroredArguments> mirrored_arguments(Json tool);

void add_mirrored_headers(HttpHead& head, std::string_view method, Json params,
                          const MirroredArguments& arguments);
Result<> check_mirrored_headers(const HttpHead& head, std::string_view method, Json params,
                                const MirroredArguments& arguments);

}  // namespace toolgate::mcp

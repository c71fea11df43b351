// An MCP server whose one tool returns its `text`. It does as little as a server can, so that a
// round trip shows the cost of what stands in front of it.
#include <iostream>
#include <string>

#include "base/json.h"

namespace toolgate {
namespace {

std::string result_of(Json request) {
  const auto method = request["method"].string();
  if (method == "tools/call") {
    const Json text = request["params"]["arguments"]["text"];
    return format(R"({{"content":[{{"type":"text","text":{}}}]}})", text.raw());
  }
  if (method == "tools/list") {
    return R"({"tools":[{"name":"echo","inputSchema":{"type":"object"}}]})";
  }
  if (method == "initialize") {
    return R"({"protocolVersion":"2025-11-25","capabilities":{"tools":{}},)"
           R"("serverInfo":{"name":"echo","version":"1"}})";
  }
  return "{}";
}

void serve() {
  std::ios::sync_with_stdio(false);
  for (std::string line; std::getline(std::cin, line);) {
    const auto request = Json::parse(line);
    if (!request) continue;
    const Json id = (*request)["id"];
    if (id.is_missing()) continue;
    std::cout << format(R"({{"jsonrpc":"2.0","id":{},"result":{}}})", id.raw(), result_of(*request))
              << '\n'
              << std::flush;
  }
}

}  // namespace
}  // namespace toolgate

int main() {
  toolgate::serve();
}

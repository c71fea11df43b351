// An MCP server whose one tool returns its `text`. It does as little as a server can, so that a
// round trip shows the cost of what stands in front of it. It speaks on stdio, or with --http
// on a loopback port, which it prints.
#include <sys/socket.h>

#include <exception>
#include <iostream>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "base/json.h"
#include "bench/gate/http_stream.h"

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
  if (method == "server/discover") {
    return R"({"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}})";
  }
  return "{}";
}

// Empty for a notification.
std::string reply_to(std::string_view message) {
  const auto request = Json::parse(message);
  const Json id = request ? (*request)["id"] : Json();
  if (id.is_missing()) return {};
  std::string result = result_of(*request);
  if (message.contains("io.modelcontextprotocol/protocolVersion")) {
    result = Json::trusted(result).with("resultType", R"("complete")");
  }
  return format(R"({{"jsonrpc":"2.0","id":{},"result":{}}})", id.raw(), result);
}

void serve_stdio() {
  std::ios::sync_with_stdio(false);
  for (std::string line; std::getline(std::cin, line);) {
    const std::string reply = reply_to(line);
    if (!reply.empty()) std::cout << reply << '\n' << std::flush;
  }
}

void serve_connection(Fd socket) try {
  HttpStream stream(std::move(socket));
  for (;;) {
    const HttpStream::Message request = stream.receive();
    const std::string reply = reply_to(request.body);
    std::string_view head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n";
    if (reply.empty()) head = "HTTP/1.1 202 Accepted\r\n";
    if (!request.head.starts_with("POST ")) head = "HTTP/1.1 405 Method Not Allowed\r\n";
    stream.send(head, reply);
  }
} catch (const std::exception&) {
  return;  // The client has gone.
}

void serve_http() {
  const LoopbackPort port;
  std::cout << "listening on port " << port.number() << '\n' << std::flush;
  while (Fd socket{accept(port.socket(), nullptr, nullptr)}) {
    std::thread(serve_connection, std::move(socket)).detach();
  }
}

}  // namespace
}  // namespace toolgate

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == "--http") {
    toolgate::serve_http();
  } else {
    toolgate::serve_stdio();
  }
}

// An MCP server whose tool returns its `text`, or as many `bytes` of lines. It does as little as a
// server can, so that a round trip shows the cost of what stands in front of it. It speaks on
// stdio, or with --http on a loopback port, which it prints. With --tools N it lists N more tools.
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

int further_tools = 0;

std::string tool_list() {
  std::string tools = R"({"name":"echo","inputSchema":{"type":"object"}})";
  for (int tool = 1; tool <= further_tools; ++tool) {
    tools += format(R"(,{{"name":"tool{}","description":"Returns the text that it is given.",)"
                    R"("inputSchema":{{"type":"object","properties":{{"text":{{}}}}}}}})",
                    tool);
  }
  return format(R"({{"tools":[{}]}})", tools);
}

// Made once, so that the time is that of sending it. It starts after the reply's id.
const std::string& end_of_large_reply(std::size_t bytes) {
  static std::string text;
  if (!text.empty()) return text;
  text = R"(,"result":{"content":[{"type":"text","text":")";
  while (text.size() < bytes)
    text += R"(  if (!queue.empty()) log(\"a line of a large source file\", size);\n)";
  return text += "\"}]}}";
}

std::string result_of(Json request) {
  const auto method = request["method"].string();
  if (method == "tools/call") {
    const Json text = request["params"]["arguments"]["text"];
    return format(R"({{"content":[{{"type":"text","text":{}}}]}})", text.raw());
  }
  if (method == "tools/list") return tool_list();
  if (method == "initialize") {
    return R"({"protocolVersion":"2025-11-25","capabilities":{"tools":{}},)"
           R"("serverInfo":{"name":"echo","version":"1"}})";
  }
  if (method == "server/discover") {
    return R"({"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}})";
  }
  return "{}";
}

struct EchoReply {
  std::string start;  // Empty for a notification.
  std::string_view end;
};

EchoReply reply_to(std::string_view message) {
  const auto request = Json::parse(message);
  const Json id = request ? (*request)["id"] : Json();
  if (id.is_missing()) return {};
  if (message.contains(R"("bytes":)")) {
    const auto bytes = (*request)["params"]["arguments"]["bytes"].integer().value_or(0);
    return {format(R"({{"jsonrpc":"2.0","id":{})", id.raw()),
            end_of_large_reply(static_cast<std::size_t>(bytes))};
  }
  std::string result = result_of(*request);
  if (message.contains("io.modelcontextprotocol/protocolVersion")) {
    result = Json::trusted(result).with("resultType", R"("complete")");
  }
  return {format(R"({{"jsonrpc":"2.0","id":{},"result":{}}})", id.raw(), result)};
}

void serve_stdio() {
  std::ios::sync_with_stdio(false);
  for (std::string line; std::getline(std::cin, line);) {
    const auto [start, end] = reply_to(line);
    if (!start.empty()) std::cout << start << end << '\n' << std::flush;
  }
}

void serve_connection(Fd socket) try {
  HttpStream stream(std::move(socket));
  for (;;) {
    const HttpStream::Message request = stream.receive();
    auto [reply, end] = reply_to(request.body);
    reply += end;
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
  if (argc == 3 && std::string_view(argv[1]) == "--tools")
    toolgate::further_tools = std::stoi(argv[2]);
  if (argc == 2 && std::string_view(argv[1]) == "--http") {
    toolgate::serve_http();
  } else {
    toolgate::serve_stdio();
  }
}

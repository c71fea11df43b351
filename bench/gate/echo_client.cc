#include "bench/gate/echo_client.h"

#include <stdexcept>

#include "base/format.h"

namespace toolgate {

EchoClient::EchoClient(int port, Era era, std::size_t name, std::string_view token)
    : stream_(HttpStream::connect(port)),
      name_(name),
      head_(format("POST /mcp HTTP/1.1\r\nHost: 127.0.0.1:{}\r\nAuthorization: Bearer {}\r\n"
                   "Accept: application/json, text/event-stream\r\n"
                   "Content-Type: application/json\r\n",
                   port, token)) {
  if (era == Era::modern) {
    head_ += "MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: echo\r\n";
    meta_ = R"(,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",)"
            R"("io.modelcontextprotocol/clientCapabilities":{}})";
    return;
  }
  const std::string session =
      post(R"({"jsonrpc":"2.0","id":0,"method":"initialize","params":{"capabilities":{},)"
           R"("protocolVersion":"2025-11-25","clientInfo":{"name":"bench","version":"1"}}})")
          .field("Mcp-Session-Id");
  if (!session.empty()) head_ += format("Mcp-Session-Id: {}\r\n", session);
  head_ += "MCP-Protocol-Version: 2025-11-25\r\n";
  post(R"({"jsonrpc":"2.0","method":"notifications/initialized"})");
}

EchoClient::Microseconds EchoClient::time_call() {
  const std::size_t id = ++calls_;
  const std::string text =
      format(R"("text":"Call {:06} of client {:03} is as long as a short query.")", id, name_);
  const std::string request = format(R"({{"jsonrpc":"2.0","id":{},"method":"tools/call",)"
                                     R"("params":{{"name":"echo","arguments":{{{}}}{}}}}})",
                                     id, text, meta_);

  const auto start = std::chrono::steady_clock::now();
  const std::string reply = post(request).body;
  const auto time = std::chrono::steady_clock::now() - start;

  // A refusal would be quick too.
  if (!reply.contains(text) || !reply.contains(format(R"("id":{},)", id)) ||
      reply.contains("isError")) {
    throw std::runtime_error(format("{} was answered with {}", request, reply));
  }
  return time;
}

std::string EchoClient::call(std::string_view tool, std::string_view arguments) {
  return post(format(R"({{"jsonrpc":"2.0","id":{},"method":"tools/call",)"
                     R"("params":{{"name":"{}","arguments":{}}}}})",
                     ++calls_, tool, arguments))
      .body;
}

HttpStream::Message EchoClient::post(std::string_view body) {
  stream_.send(head_, body);
  HttpStream::Message answer = stream_.receive();
  if (!answer.head.starts_with("HTTP/1.1 20")) throw std::runtime_error(answer.head + answer.body);
  return answer;
}

}  // namespace toolgate

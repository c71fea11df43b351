#include "mcp/handshake.h"

#include <algorithm>

#include "base/text.h"

namespace toolgate::mcp {
namespace {

bool is_known(std::string_view version) {
  return std::ranges::find(protocol_versions, version) != protocol_versions.end();
}

std::string write_hello(const Hello& hello, std::string_view info_key) {
  JsonObject message;
  message.string("protocolVersion", hello.version).raw("capabilities", hello.capabilities);
  message.raw(info_key, own_info);
  if (!hello.instructions.empty()) message.string("instructions", hello.instructions);
  return message.take();
}

}  // namespace

std::string relayed_capabilities(Json capabilities) {
  JsonObject relayed;
  for (const std::string_view name : {"roots", "sampling", "elicitation"}) {
    if (const Json capability = capabilities[name]; capability.is_object())
      relayed.raw(name, capability.raw());
  }
  JsonObject known;
  for (const std::string_view name : {apps_extension, tasks_extension}) {
    if (const Json extension = capabilities["extensions"][name]; extension.is_object())
      known.raw(name, extension.raw());
  }
  if (const std::string extensions = known.take(); extensions != "{}")
    relayed.raw("extensions", extensions);
  return relayed.take();
}

std::string with_extension(const std::string& capabilities, std::string_view name) {
  const Json all = Json::trusted(capabilities);
  const Json extensions = all["extensions"];
  return all.with("extensions",
                  (extensions.is_object() ? extensions : Json::trusted("{}")).with(name, "{}"));
}

Hello read_client_hello(Json params) {
  Hello client;
  const std::string wanted = params["protocolVersion"].text();
  if (is_known(wanted)) client.version = wanted;
  client.capabilities = relayed_capabilities(params["capabilities"]);
  client.has_tasks = params["capabilities"]["tasks"].is_object();
  return client;
}

std::string write_server_hello(const Hello& server) {
  return write_hello(server, "serverInfo");
}

Task<Result<Hello>> initialize(rpc::Peer& server, Hello client) {
  if (client.is_stateless()) client.version = protocol_versions.back();
  const rpc::Reply reply = co_await server.request("initialize", write_hello(client, "clientInfo"));
  if (!reply) co_return fail("{}", reply.error().message());
  const Json result = Json::trusted(*reply);
  Hello hello{.version = result["protocolVersion"].text(),
              .capabilities = std::string(result["capabilities"].raw()),
              .instructions = result["instructions"].text()};
  if (!is_known(hello.version)) {
    co_return fail(R"(it speaks protocol version "{}", and toolgate speaks {})",
                   cut(hello.version, 40), join(protocol_versions, ", "));
  }
  server.notify("notifications/initialized");
  co_return hello;
}

}  // namespace toolgate::mcp

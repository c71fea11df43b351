// The gate's side of what goes to the agent unasked: prompts, servers' requests, notifications.
#pragma once

#include <optional>
#include <string>

#include "gate/call/channel.h"
#include "mcp/stateless_server.h"

namespace toolgate::gate {

class AgentLink final : public Channel {
 public:
  AgentLink(rpc::Peer& peer, mcp::StatelessServer& stateless)
      : peer_(peer), stateless_(stateless) {}

  // That of its session, or else of its latest request.
  const mcp::Hello& hello() const { return hello_; }
  void greeted(mcp::Hello hello);
  // Until an agent with a session says that it is initialized, requests wait and notifications
  // are dropped.
  void open();
  bool is_open() const { return is_open_; }

  // `caller` is null where it is not known which of the agent's requests this is for.
  Json capability(std::string_view name, const rpc::Caller* caller) const;
  void notify(std::string_view method, std::string_view params = {});
  // Passes a server's request on, with these params.
  Task<rpc::Reply> relay(const std::string& server, const rpc::Request& request,
                         std::string params);

  // Through MCP elicitation. `decline` denies; `cancel` is no answer, since headless agents send
  // it.
  Task<std::optional<std::string>> ask(const Question& question) override;
  // Whether the person opened it. Nothing if the agent cannot show one.
  Task<std::optional<bool>> show_link(std::string text, std::string url, std::string id,
                                      rpc::Caller* caller);

 private:
  Task<rpc::Reply> send(std::string server, rpc::Request request);

  rpc::Peer& peer_;
  mcp::StatelessServer& stateless_;
  mcp::Hello hello_;
  bool is_open_ = false;
  Condition opened_;
};

}  // namespace toolgate::gate
